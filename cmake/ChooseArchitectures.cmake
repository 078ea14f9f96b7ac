# Matches this machine's cards with what nvcc can build. Architectures are numbers such as 86.

# The kernels' __grid_constant__ parameters came with Volta.
set(matstack_oldest_architecture 70)

function(matstack_list_cards result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE report RESULT_VARIABLE failed ERROR_QUIET)
  set(cards "")
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" cards "${report}")
    list(TRANSFORM cards REPLACE "\\." "")
    list(REMOVE_DUPLICATES cards)
  endif()
  set(${result} "${cards}" PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures for those cards that can be served, and `remarks_result` to a
# sentence about each card that gets no code of its own.
function(matstack_choose_architectures nvcc version cards result remarks_result)
  execute_process(COMMAND ${nvcc} --list-gpu-arch OUTPUT_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" known "${report}")
  list(SORT known COMPARE NATURAL)

  set(chosen "")
  set(remarks "")
  foreach(card IN LISTS cards)
    set(nearest "")
    foreach(architecture IN LISTS known)
      if(architecture GREATER_EQUAL matstack_oldest_architecture AND architecture LESS_EQUAL card)
        set(nearest ${architecture})
      endif()
    endforeach()

    if(nearest EQUAL card)
      list(APPEND chosen ${card})
    elseif(nearest)
      list(APPEND chosen ${nearest}-virtual)
      string(CONCAT remark "CUDA ${version} does not know the sm_${card} card, so it gets PTX for "
                           "sm_${nearest}, which the driver compiles at first use.")
      list(APPEND remarks "${remark}")
    elseif(card LESS matstack_oldest_architecture)
      list(APPEND remarks
           "The sm_${card} card is too old: matstack needs sm_${matstack_oldest_architecture}.")
    else()
      list(APPEND remarks
           "CUDA ${version} cannot build for the sm_${card} card, which needs an older toolkit.")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  list(JOIN remarks " " remarks)
  set(${result} "${chosen}" PARENT_SCOPE)
  set(${remarks_result} "${remarks}" PARENT_SCOPE)
endfunction()
