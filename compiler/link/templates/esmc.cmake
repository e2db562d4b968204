# esmc_add_model(<name> <document> [STATIC] [OPTIONS <argument of esmc build>...])
#
# Compiles a document as part of the build, and again whenever it, a document that it mounts, or esmc changes.
# Gives the target <name>::<name> and, once Fortran is enabled, <name>::fortran with the module.
# Set ESMC_EXECUTABLE if esmc is not on the PATH. Needs CMake 3.20.

include_guard(GLOBAL)
find_program(ESMC_EXECUTABLE esmc REQUIRED)

function(esmc_add_model name document)
  cmake_parse_arguments(PARSE_ARGV 2 model "STATIC" "" "OPTIONS")
  if(model_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "esmc_add_model does not take: ${model_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(document "${document}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.model")
  set(library "${folder}/lib${name}.so")
  set(kind SHARED)
  set(needs "")
  if(model_STATIC)
    set(library "${folder}/lib${name}.a")
    set(kind STATIC)
    set(needs m pthread dl)
    list(APPEND model_OPTIONS --static)
  endif()

  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${library}" "${folder}/${name}.h" "${folder}/${name}.f90"
    COMMAND "${ESMC_EXECUTABLE}" build "${document}" -o "${folder}" --name "${name}"
            --depfile "${folder}/${name}.d" ${model_OPTIONS}
    DEPENDS "${document}" "${ESMC_EXECUTABLE}"
    DEPFILE "${folder}/${name}.d"
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_custom_target(esmc_${name} DEPENDS "${library}")

  add_library(${name}::${name} ${kind} IMPORTED GLOBAL)
  set_target_properties(${name}::${name} PROPERTIES
    IMPORTED_LOCATION "${library}"
    INTERFACE_INCLUDE_DIRECTORIES "${folder}"
    INTERFACE_LINK_LIBRARIES "${needs}")
  add_dependencies(${name}::${name} esmc_${name})

  if(CMAKE_Fortran_COMPILER_LOADED)
    add_library(esmc_${name}_fortran STATIC EXCLUDE_FROM_ALL "${folder}/${name}.f90")
    set_target_properties(esmc_${name}_fortran PROPERTIES
      Fortran_MODULE_DIRECTORY "${folder}/modules"
      POSITION_INDEPENDENT_CODE ON)
    target_include_directories(esmc_${name}_fortran INTERFACE "${folder}/modules")
    target_link_libraries(esmc_${name}_fortran PUBLIC ${name}::${name})
    add_library(${name}::fortran ALIAS esmc_${name}_fortran)
  endif()
endfunction()
