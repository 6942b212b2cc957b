#pragma once

#include <optional>
#include <string_view>

namespace tidepool::service {

struct WebFile {
  std::string_view content_type, content;
};

// The console's page for "/", or the script or style that a page asks for by this path.
std::optional<WebFile> web_file(std::string_view path);

// The status page, before its first report is put into it.
WebFile blank_status_page();

// The console's Content-Security-Policy. Trusted Types make the browser refuse any text as markup.
inline constexpr std::string_view kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

}  // namespace tidepool::service
