cmake_minimum_required(VERSION 3.20)
project(splitting Fortran)
find_package(OpenMP REQUIRED)

# `esmc cmake` prints the function esmc_add_model.
find_program(ESMC_EXECUTABLE esmc REQUIRED)
execute_process(COMMAND "${ESMC_EXECUTABLE}" cmake OUTPUT_FILE "${CMAKE_BINARY_DIR}/esmc.cmake" COMMAND_ERROR_IS_FATAL ANY)
include("${CMAKE_BINARY_DIR}/esmc.cmake")

esmc_add_model(transport ../c/river.esm STATIC OPTIONS -D N=200000 --only River)
esmc_add_model(decay ../c/river.esm STATIC OPTIONS -D N=200000 --only Decay)

add_executable(splitting splitting.f90)
target_link_libraries(splitting PRIVATE transport::fortran decay::fortran OpenMP::OpenMP_Fortran)
