file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(rff_python NO_EXTRAS ${sources})
target_link_libraries(rff_python PRIVATE gnuradio-rff Boost::thread)
cmake_path(ABSOLUTE_PATH RFF_PACKAGE_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE package)
cmake_path(ABSOLUTE_PATH RFF_LIBRARY_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE library)
file(RELATIVE_PATH library_from_package ${package} ${library})
set_target_properties(rff_python PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_package})

install(TARGETS rff_python DESTINATION ${RFF_PACKAGE_DIR})
install(DIRECTORY rff/ DESTINATION ${RFF_PACKAGE_DIR} PATTERN __pycache__ EXCLUDE)

# Some GNU Radio builds, conda-forge's among them, leave the compiler out of pybind11's ABI name.
file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake plain_abi REGEX "PYBIND11_COMPILER_TYPE=\"\"")
if(plain_abi)
    target_compile_definitions(rff_python PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
endif()
