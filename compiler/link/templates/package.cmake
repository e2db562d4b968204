# find_package(NAME) gives the target NAME::NAME and, once Fortran is enabled, NAME::fortran with the module.

if(NOT TARGET NAME::NAME)
  add_library(NAME::NAME @KIND@ IMPORTED)
  set_target_properties(NAME::NAME PROPERTIES
    IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/libNAME.@SUFFIX@"
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}"
    INTERFACE_LINK_LIBRARIES "@NEEDS@")
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET NAME::fortran)
  add_library(esmc_NAME_fortran STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/NAME.f90")
  set_target_properties(esmc_NAME_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/NAME.modules"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(esmc_NAME_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/NAME.modules")
  target_link_libraries(esmc_NAME_fortran PUBLIC NAME::NAME)
  add_library(NAME::fortran ALIAS esmc_NAME_fortran)
endif()
