# Writes the library's version script to OUTPUT. It exports the functions and classes that the public HEADERS
# declare, and the symbols that the CLIENT_OBJECTS need: the object files of the executable, the ICD and generated code.
# No Clang or LLVM symbol is exported, since the same process may load another copy of them.

foreach(header IN LISTS HEADERS)
  file(READ ${header} text)
  string(REGEX MATCHALL "\n(class|struct) [A-Za-z]+ [:{]|\n[a-zA-Z][^\n(;]* [a-zA-Z]+\\(" declarations "${text}")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "([a-zA-Z]+) ?[:{(]$" unused "${declaration}")
    string(LENGTH ${CMAKE_MATCH_1} length)
    foreach(kind N NK TIN TSN TVN)
      list(APPEND symbols _Z${kind}5clsim${length}${CMAKE_MATCH_1}*)
    endforeach()
  endforeach()
endforeach()

foreach(symbol_class undefined defined)
  execute_process(COMMAND ${NM} --portability --${symbol_class}-only ${CLIENT_OBJECTS} OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "_Z[A-Z]+5clsim[A-Za-z0-9_]+" ${symbol_class} "${listing}")
endforeach()
list(REMOVE_ITEM undefined ${defined})
list(APPEND symbols ${undefined})

list(REMOVE_DUPLICATES symbols)
list(JOIN symbols ";\n" symbols)
file(WRITE ${OUTPUT} "{\nglobal:\n${symbols};\nlocal: *;\n};\n")
