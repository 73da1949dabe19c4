#include "common/rpc/address.h"

#include <re2/re2.h>

#include <algorithm>

namespace nlq {

bool IsExplicitAddress(const std::string& address) {
  static const RE2 kAddress(
      R"((?:unix|unix-abstract|dns|ipv[46]|vsock|xds):.*)"
      R"(|[^/]*:(?:\d*|https?)|\d+(?:\.\d+){3}|\[.*:.*\]|[[:xdigit:]]*:[[:xdigit:]:]+)");
  return RE2::FullMatch(address, kAddress);
}

bool IsLoopback(const std::string& address) {
  static const std::string kHost =
      R"((?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)";
  static const RE2 kLoopback("unix(?:-abstract)?:.*|(?:dns:(?:///)?)?" + kHost +
                             "|ipv[46]:" + kHost + "(?:," + kHost + ")*");
  return RE2::FullMatch(address, kLoopback);
}

std::optional<int> CountListed(const std::string& address) {
  static const RE2 kList("ipv[46]:.*");
  static const RE2 kNumber(R"((?:[\d.]+|\[.*\])(?::\d+)?)");
  if (RE2::FullMatch(address, kList)) {
    return std::ranges::count(address, ',') + 1;
  }
  if (IsLoopback(address) || RE2::FullMatch(address, kNumber)) return 1;
  return std::nullopt;
}

std::string FirstHost(const std::string& address) {
  static const RE2 kHost(R"(^(?:ipv[46]:|dns:(?://[^/]*/)?)?(\[.*?\]|[^:,]*))");
  std::string host;
  RE2::PartialMatch(address, kHost, &host);
  return host == "unix" || host == "unix-abstract" ? "localhost" : host;
}

}  // namespace nlq
