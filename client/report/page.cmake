# Puts a page's body, style and scripts, and Debian's Chart.js, into frame.html,
# and that into a source file of `target`, so that the program needs none of
# them at run time.
# The page's text becomes the constant `symbol`.
function(nlq_embed_page target symbol html)
  find_file(NLQ_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(scripts elements.js ${ARGN})
  list(TRANSFORM scripts PREPEND ${here}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${NLQ_CHART_JS} ${here}/frame.html ${here}/${html} ${here}/page.css ${scripts})
  file(READ ${NLQ_CHART_JS} library)
  file(READ ${here}/page.css style)
  set(script "")
  foreach(file IN LISTS scripts)
    file(READ ${file} part)
    string(APPEND script "${part}")
  endforeach()
  file(READ ${here}/${html} body)
  file(READ ${here}/frame.html page)
  string(CONFIGURE "${page}" page @ONLY)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "client/report/page.h"
const char* const nlq::@symbol@ = R"nlq_page(@page@)nlq_page";
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
