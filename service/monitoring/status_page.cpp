#include "service/monitoring/status_page.h"

#include <cstddef>
#include <string>
#include <utility>

#include "service/web/web_files.h"

namespace tidepool::service {

net::HttpResponse status_page(std::string_view history_json) {
  constexpr std::string_view kSlot = R"(<script id="report" type="application/json">)";
  const auto [content_type, markup] = blank_status_page();
  const std::size_t inside = markup.find(kSlot) + kSlot.size();

  // JSON has '<' only inside strings, where the escape means the same and cannot end the element.
  std::string html(markup.substr(0, inside));
  for (const char c : history_json) {
    if (c == '<') {
      html += "\\u003c";
    } else {
      html += c;
    }
  }
  html += markup.substr(inside);
  return {200, std::string(content_type), std::move(html)};
}

}  // namespace tidepool::service
