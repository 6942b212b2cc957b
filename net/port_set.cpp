#include "net/port_set.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::net {
namespace {

[[noreturn]] void refuse(std::string_view part, std::string_view problem) {
  throw std::invalid_argument(fmt::format(R"("{}" {}; write ports like "7100-7129,8443")",
                                          core::escape_controls(part.substr(0, 40)), problem));
}

// With a leading zero it is more likely the end of "7,008".
std::uint16_t parse_port(std::string_view word, std::string_view part) {
  word = core::trim(word);
  const auto port = core::parse_number<std::uint16_t>(word);
  if (!port || word.starts_with('0'))
    refuse(part, "is not a port from 1 to 65535, or a range of them");
  return *port;
}

}  // namespace

PortSet PortSet::parse(std::string_view text) {
  std::map<int, int> last_by_first;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view part = text.substr(start, text.find(',', start) - start);
    start += part.size() + 1;
    const std::size_t dash = part.find('-');
    const int first = parse_port(part.substr(0, dash), part);
    const int last = dash == part.npos ? first : parse_port(part.substr(dash + 1), part);
    if (last < first) refuse(part, "runs backwards");
    last_by_first[first] = std::max(last_by_first[first], last);
  }
  PortSet set;
  int next = 0;
  for (const auto& [first, last] : last_by_first) {
    for (next = std::max(next, first); next <= last; ++next) {
      set.ports_.push_back(static_cast<std::uint16_t>(next));
    }
  }
  return set;
}

std::string PortSet::text() const {
  std::string text;
  for (auto first = begin(); first != end();) {
    auto last = first;
    while (last + 1 != end() && last[1] == *last + 1) ++last;
    text += (text.empty() ? "" : ",") + std::to_string(*first);
    if (last != first) text += '-' + std::to_string(*last);
    first = last + 1;
  }
  return text;
}

void PortSet::add(std::uint16_t port) {
  const auto place = std::ranges::lower_bound(ports_, port);
  if (place == ports_.end() || *place != port) ports_.insert(place, port);
}

bool PortSet::contains(std::uint16_t port) const {
  return std::ranges::binary_search(ports_, port);
}

}  // namespace tidepool::net
