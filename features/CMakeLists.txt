foreach(feature search check debugger gpu-diff html kernel-tests shrinking stats)
  add_subdirectory(${feature})
endforeach()
