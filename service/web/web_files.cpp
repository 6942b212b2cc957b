#include "service/web/web_files.h"

#include <algorithm>
#include <cstddef>
#include <map>

namespace tidepool::service {

std::string_view web_bundle();  // embed.cmake makes it, and describes it.

namespace {

using Contents = std::map<std::string_view, std::string_view>;  // By path.

constexpr std::string_view kHtml = "text/html; charset=utf-8";

Contents unpack(std::string_view bundle) {
  Contents files;
  while (!bundle.empty()) {
    const std::size_t end = std::min(bundle.find('\f', 1), bundle.size());
    const std::size_t start = bundle.find('\n') + 1;
    files[bundle.substr(1, start - 2)] = bundle.substr(start, end - start);
    bundle.remove_prefix(end);
  }
  return files;
}

const Contents& contents() {
  static const Contents files = unpack(web_bundle());
  return files;
}

}  // namespace

std::optional<WebFile> web_file(std::string_view path) {
  if (path == "/") return WebFile{kHtml, contents().at("/web/console/index.html")};
  const auto file = contents().find(path);
  if (file == contents().end() || path.ends_with(".html")) return std::nullopt;
  return WebFile{
      path.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8",
      file->second};
}

WebFile blank_status_page() { return {kHtml, contents().at("/web/status/index.html")}; }

}  // namespace tidepool::service
