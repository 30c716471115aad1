file(GLOB sources CONFIGURE_DEPENDS *.cc dsp/*.cc)
add_library(gnuradio-rff SHARED ${sources})
target_include_directories(gnuradio-rff PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(
    gnuradio-rff
    PUBLIC gnuradio::gnuradio-runtime
    PRIVATE gnuradio::gnuradio-fft fftw3f::fftw3f Eigen3::Eigen Boost::thread Boost::chrono)
# Eigen 3.4's vector code breaks the aliasing rules on complex numbers, and gives zeros.
set_source_files_properties(dsp/impairment_meter.cc PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
# Lets loops vectorise while NaN and infinity keep their meaning.
target_compile_options(
    gnuradio-rff PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math
                         $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range -ffp-contract=fast>)

install(TARGETS gnuradio-rff DESTINATION ${RFF_LIBRARY_DIR})
if(NOT SKBUILD)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
endif()
