#include "common/rpc/address.h"

#include <re2/re2.h>

namespace nlq {

bool IsLoopback(const std::string& address) {
  static const std::string kHost =
      R"((?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)";
  static const RE2 kLoopback("unix(?:-abstract)?:.*|(?:dns:(?:///)?)?" + kHost +
                             "|ipv[46]:" + kHost + "(?:," + kHost + ")*");
  return RE2::FullMatch(address, kLoopback);
}

}  // namespace nlq
