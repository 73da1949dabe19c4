#include "client/report/page.h"

#include <absl/strings/str_replace.h>

namespace nlq {

std::string FillPage(const char* page, const std::string& json) {
  // No text can then close the script element that holds it.
  return absl::StrReplaceAll(
      page, {{"NLQ_RUNS", absl::StrReplaceAll(json, {{"<", "\\u003c"}})}});
}

}  // namespace nlq
