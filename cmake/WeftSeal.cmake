# Joins OBJECTS into the one object SEALED, whose only public code is its WEFT_KERNELS. Otherwise
# the linker could give the whole program this build's copy of an inline function, say one of
# std::vector, which not every processor can run. Variables and type information stay shared.
execute_process(COMMAND "${LINKER}" -r --force-group-allocation -o "${SEALED}.all" ${OBJECTS}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${NM}" --portability --defined-only "${SEALED}.all"
  OUTPUT_FILE "${SEALED}.names" COMMAND_ERROR_IS_FATAL ANY)

# Functions, and the virtual tables that point to them.
file(STRINGS "${SEALED}.names" names REGEX "^[^ ]+ [TW] |^_ZT[VTC]")
list(FILTER names EXCLUDE REGEX "^_ZN4weft10any_target11kernels_for")
list(TRANSFORM names REPLACE " .*" "")
list(JOIN names "\n" names)
file(WRITE "${SEALED}.names" "# Made private\n${names}\n")
execute_process(
  COMMAND "${OBJCOPY}" "--localize-symbols=${SEALED}.names" "${SEALED}.all" "${SEALED}"
  COMMAND_ERROR_IS_FATAL ANY)
