include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# All paths are relative to the executable, so the installation is relocatable.
file(RELATIVE_PATH relative_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(clsim_program PROPERTIES EXPORT_NAME program
  INSTALL_RPATH "$ORIGIN/${relative_libdir};$ORIGIN/${relative_libdir}/clsim/bundled;$ORIGIN/../lib")
set_target_properties(clsim_library PROPERTIES EXPORT_NAME clsim INSTALL_RPATH "$ORIGIN/clsim/bundled")
set_target_properties(clsim-device PROPERTIES INSTALL_RPATH "$ORIGIN/bundled")
# Otherwise CMake pads the build tree's RPATH with empty entries, which mean the working directory.
set_target_properties(clsim_program clsim_library clsim-device clsim_icd PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(clsim_gtest PROPERTIES EXPORT_NAME gtest)

install(TARGETS clsim_program clsim_library clsim_gtest EXPORT clsim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/clsim DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/clsim)
install(EXPORT clsim NAMESPACE clsim:: FILE clsim-targets.cmake DESTINATION ${config_directory})
write_basic_package_version_file(clsim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/clsim-config.cmake cmake/clsim-add-tests.cmake ${PROJECT_BINARY_DIR}/clsim-config-version.cmake
        DESTINATION ${config_directory})

function(clsim_install_generated kind destination name)
  set(file ${PROJECT_BINARY_DIR}/${name}.${kind})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:clsim_program>\" generate ${kind} OUTPUT_FILE \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${destination} RENAME ${name})
endfunction()
clsim_install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 clsim.1)
clsim_install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions clsim)
clsim_install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _clsim)

install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Only the tarball has this component: the libraries that a minimal system lacks. The .deb depends on them instead.
set(bundled_libraries fmt png16 sleef tomlplusplus boost_context edit xxhash)
list(JOIN bundled_libraries "|" bundled_pattern)
install(CODE "
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES \"$<TARGET_FILE:clsim_program>\" RESOLVED_DEPENDENCIES_VAR libraries)
  list(FILTER libraries INCLUDE REGEX \"/lib(${bundled_pattern})[.]so\")
  file(INSTALL \${libraries} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/clsim/bundled\"
       FOLLOW_SYMLINK_CHAIN)"
  COMPONENT bundled EXCLUDE_FROM_ALL)
foreach(package llvm-19-dev libboost-context1.74.0 libedit2 libfmt9 libpng16-16 libsleef3
                libtomlplusplus3 libxxhash0 nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${package})
  endif()
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME clsim-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The clsim project")
set(CPACK_PACKAGE_DESCRIPTION "clsim runs OpenCL C kernels on the CPU under a chosen schedule, and explains
their races, barrier bugs, deadlocks and bad memory accesses.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/cpack-options.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS llvm-spirv-15)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, pocl-opencl-icd")
include(CPack)
