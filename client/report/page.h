#pragma once

#include <string>

namespace nlq {

// page.html with all that it needs inlined, by page.cmake.
extern const char* const kReportPage;
// The same for fit.html.
extern const char* const kFitPage;

// One of those, with its data.
std::string FillPage(const char* page, const std::string& json);

}  // namespace nlq
