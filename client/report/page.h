#pragma once

namespace nlq {

// page.html with all that it needs inlined, by page.cmake.
extern const char* const kReportPage;

// Where in it the runs go, as JSON.
inline constexpr char kRunsPlaceholder[] = "NLQ_RUNS";

}  // namespace nlq
