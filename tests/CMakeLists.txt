# ctest runs the blocks' tests on a copy of the package that is staged in the build folder.
set(stage ${PROJECT_BINARY_DIR}/stage)
add_test(NAME stage COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/python/rff
                            ${stage}/gnuradio/rff)
add_test(NAME stage_bindings COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:rff_python>
                                     ${stage}/gnuradio/rff)
set_tests_properties(stage_bindings PROPERTIES DEPENDS stage)
set_tests_properties(stage stage_bindings PROPERTIES FIXTURES_SETUP staged)

foreach(name burst_detector channelizer cfo_corrector preamble_correlator oqpsk_decoder
             impairment_meter frame_parser burst_link identity_verifier event_sink)
    add_test(NAME qa_${name} COMMAND ${PYTHON_EXECUTABLE} -m pytest -q -p no:cacheprovider
                                     ${CMAKE_CURRENT_SOURCE_DIR}/qa_${name}.py)
    set_tests_properties(qa_${name} PROPERTIES FIXTURES_REQUIRED staged ENVIRONMENT PYTHONPATH=${stage})
endforeach()
