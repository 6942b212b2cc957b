#include "service/monitoring/status_page.h"

#include <array>
#include <string>
#include <utility>

namespace tidepool::page {

// The files of the folder "page", which the build embeds.
std::string_view index_html();
std::string_view page_css();
std::string_view cards_js();
std::string_view charts_js();
std::string_view dom_js();
std::string_view format_js();
std::string_view jobs_js();
std::string_view main_js();
std::string_view pools_js();

}  // namespace tidepool::page

namespace tidepool::service {

net::HttpResponse status_page(std::string_view history_json) {
  constexpr std::string_view kSlot = R"(<script id="report" type="application/json">)";
  const std::string_view markup = page::index_html();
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
  return {200, "text/html; charset=utf-8", std::move(html)};
}

std::optional<net::HttpResponse> status_page_file(std::string_view path) {
  constexpr std::array<std::pair<std::string_view, std::string_view (*)()>, 8> kFiles = {{
      {"/page/page.css", page::page_css},
      {"/page/cards.js", page::cards_js},
      {"/page/charts.js", page::charts_js},
      {"/page/dom.js", page::dom_js},
      {"/page/format.js", page::format_js},
      {"/page/jobs.js", page::jobs_js},
      {"/page/main.js", page::main_js},
      {"/page/pools.js", page::pools_js},
  }};
  for (const auto& [name, content] : kFiles) {
    if (name != path) continue;
    const char* type =
        name.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8";
    return net::HttpResponse{200, type, std::string(content())};
  }
  return std::nullopt;
}

}  // namespace tidepool::service
