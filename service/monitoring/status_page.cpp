#include "service/monitoring/status_page.h"

#include "core/format.h"

namespace tidepool::service {
namespace {

// Each file is one raw string, which MSVC limits to 16 KB.
constexpr std::string_view kMarkup =
#include "service/monitoring/page/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "service/monitoring/page/page.css.inc"
    ;
constexpr std::string_view kScript =
#include "service/monitoring/page/page.js.inc"
    ;

// JSON has '<' only inside strings, where the escape means the same and cannot end the element.
std::string script_safe(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace

std::string render_status_page(std::string_view history_json) {
  return fmt::format(
      "{}<style>{}</style>\n"
      "<script id=\"history\" type=\"application/json\">{}</script>\n"
      "<script>{}</script>\n",
      kMarkup, kStyle, script_safe(history_json), kScript);
}

}  // namespace tidepool::service
