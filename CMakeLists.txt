cmake_minimum_required(VERSION 3.20)
project(gr-rff VERSION 0.1.0 LANGUAGES CXX C)

option(RFF_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra -Wno-psabi $<$<BOOL:${RFF_WERROR}>:-Werror>)

if(SKBUILD)
    set(PYTHON_EXECUTABLE ${Python_EXECUTABLE} CACHE FILEPATH "" FORCE)
elseif(NOT PYTHON_EXECUTABLE)
    # Another python3, one that cannot load GNU Radio, may come first on PATH.
    find_program(GNURADIO_CONFIG gnuradio-config-info REQUIRED)
    get_filename_component(GNURADIO_BIN ${GNURADIO_CONFIG} DIRECTORY)
    find_program(PYTHON_EXECUTABLE python3 HINTS $ENV{VIRTUAL_ENV}/bin ${GNURADIO_BIN} REQUIRED)
endif()
find_package(Gnuradio 3.10 REQUIRED COMPONENTS fft)
unset(PYTHON_EXECUTABLE) # Debian's GNU Radio hides the cached choice behind its own
find_package(FFTW3f REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Boost REQUIRED COMPONENTS thread chrono)
# GNU Radio's types are visible only to bindings made with the pybind11 that built it.
find_package(pybind11 REQUIRED)
include(GNUInstallDirs)

if(SKBUILD)
    set(RFF_PACKAGE_DIR gnuradio/rff)
    set(RFF_LIBRARY_DIR ${RFF_PACKAGE_DIR})
else()
    include(GrPython)
    set(RFF_PACKAGE_DIR ${GR_PYTHON_DIR}/gnuradio/rff)
    set(RFF_LIBRARY_DIR ${CMAKE_INSTALL_LIBDIR})
endif()

add_subdirectory(lib)
add_subdirectory(python)

# The commands run under the Python that the bindings were built for.
if(SKBUILD)
    install(PROGRAMS gr-rff/rff gr-rff/rff_monitor.py DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    foreach(program rff rff_monitor.py)
        file(READ gr-rff/${program} text)
        string(REPLACE "/usr/bin/env python3" ${PYTHON_EXECUTABLE} text "${text}")
        file(GENERATE OUTPUT stage/bin/${program} CONTENT "${text}"
             FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
        install(PROGRAMS ${PROJECT_BINARY_DIR}/stage/bin/${program} TYPE BIN)
    endforeach()
    install(DIRECTORY grc/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
endif()
install(DIRECTORY grc models gr-rff DESTINATION ${RFF_PACKAGE_DIR}/share
        REGEX "gr-rff/rff(_monitor.py)?$|__pycache__" EXCLUDE)

if(NOT SKBUILD)
    enable_testing()
    add_subdirectory(tests)
endif()
