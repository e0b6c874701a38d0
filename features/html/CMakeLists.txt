clsim_add_layer(html SMALL USES check LIBRARIES nlohmann_json::nlohmann_json)

set(assets ${CMAKE_CURRENT_SOURCE_DIR}/assets)
clsim_embed(clsim_html kAssetFrame ${assets}/frame.html)
clsim_embed(clsim_html kAssetStyle ${assets}/style.css)
foreach(script Dom Events Source Folding Timeline Picture Memory Outcomes Main)
  string(TOLOWER ${script} name)
  clsim_embed(clsim_html kAsset${script} ${assets}/${name}.js)
endforeach()
