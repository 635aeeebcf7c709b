# Links the distribution's Chart.js to share/lockstep/chart.js, from where it goes into each report.html.
# An installation gets a copy, with its licence.
find_file(LOCKSTEP_CHART_JS NAMES chart.umd.min.js chart.umd.js chart.min.js
          PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js NO_DEFAULT_PATH
          DOC "Chart.js 3 or 4, as one file for browsers")

set(chart_banner "")
if(EXISTS "${LOCKSTEP_CHART_JS}")
  file(READ "${LOCKSTEP_CHART_JS}" chart_banner LIMIT 1000)
endif()

set(chart_link "${PROJECT_BINARY_DIR}/share/lockstep/chart.js")
if(chart_banner MATCHES "Chart\\.js v[34]\\.")
  file(CREATE_LINK "${LOCKSTEP_CHART_JS}" "${chart_link}" SYMBOLIC)
  file(REAL_PATH "${LOCKSTEP_CHART_JS}" chart_file)
  cmake_path(GET chart_file PARENT_PATH chart_folder)
  find_file(LOCKSTEP_CHART_JS_LICENCE NAMES LICENSE.md copyright
            PATHS "${chart_folder}" "${chart_folder}/.." /usr/share/doc/libjs-chart.js NO_DEFAULT_PATH
            DOC "The licence that goes with a copy of Chart.js")
  if(LOCKSTEP_CHART_JS_LICENCE)
    file(REAL_PATH "${LOCKSTEP_CHART_JS_LICENCE}" chart_licence)
    install(FILES "${chart_file}" DESTINATION share/lockstep RENAME chart.js)
    install(FILES "${chart_licence}" DESTINATION share/lockstep RENAME chart.js.licence)
  else()
    message(WARNING "Found no licence for Chart.js, so an installation will link to it rather than copy it. "
                    "Name the file with -DLOCKSTEP_CHART_JS_LICENCE=/path/to/LICENSE.md.")
    install(FILES "${chart_link}" DESTINATION share/lockstep)
  endif()
else()
  file(REMOVE "${chart_link}")
  message(WARNING "Found no Chart.js 3 or 4, so reports will have tables in place of charts. "
                  "Install libjs-chart.js, or name the file with -DLOCKSTEP_CHART_JS=/path/to/chart.min.js.")
endif()
