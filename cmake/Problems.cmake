# Instantiates the back ends from the list of problems, with a source for each family so that they
# compile side by side, and so that a change to one kernel leaves the others' objects alone.

set(problem_list ${PROJECT_SOURCE_DIR}/src/kernels/problems.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${problem_list})
file(READ ${problem_list} text)
string(REGEX MATCHALL "apply\\([^)]*\\)" entries "${text}")
set(families "")
foreach(entry IN LISTS entries)
  if(NOT entry MATCHES "^apply\\(([a-z0-9_]+), ([A-Za-z0-9]+)\\)$")
    message(FATAL_ERROR "${problem_list} has ${entry}, expected apply(family, Problem)")
  endif()
  list(APPEND families ${CMAKE_MATCH_1})
  list(APPEND ${CMAKE_MATCH_1}_problems ${CMAKE_MATCH_2})
endforeach()
list(REMOVE_DUPLICATES families)

set(notice "// Written by cmake/Problems.cmake from kernels/problems.h.")

# Sets `result` to a source in `folder` for each family, which applies the `driver` header's `macro`
# to its problems. Any further arguments are the families whose source there is hand-written.
function(matstack_family_sources result folder extension driver macro)
  set(${result} "")
  foreach(family IN LISTS families)
    if(family IN_LIST ARGN)
      list(APPEND ${result} ${folder}/${family}.${extension})
    else()
      list(TRANSFORM ${family}_problems REPLACE ".+" "${macro}(\\0)" OUTPUT_VARIABLE lines)
      list(JOIN lines "\n" lines)
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${family}.${extension})
      file(CONFIGURE OUTPUT ${source} CONTENT [[
${notice}
#include "kernels/${family}.h"

#include "${folder}/${driver}"

${lines}
]])
      list(APPEND ${result} ${source})
    endif()
  endforeach()
  return(PROPAGATE ${result})
endfunction()

# The vendor route's families share most of their steps, so one source for each back end takes all.
# A family that keeps its tiles at any size has no header there.
set(lines "")
foreach(family IN LISTS families)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/vendor_route/${family}.h)
    list(APPEND lines "#include \"vendor_route/${family}.h\"")
  endif()
endforeach()
list(JOIN lines "\n" lines)
file(CONFIGURE OUTPUT vendor_route/families.h CONTENT "${notice}\n#pragma once\n\n${lines}\n")
