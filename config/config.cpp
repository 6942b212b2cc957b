#include "config/config.h"

#include <system_error>

#include "config/keys.h"
#include "config/read_text.h"
#include "core/text.h"

namespace tidepool::config {

namespace fs = std::filesystem;

namespace {

const char* advice_on(std::error_code failure) {
  if (failure == std::errc::permission_denied) {
    return "; use an account that may read it, such as an elevated prompt or root";
  }
  return failure == std::errc::no_such_file_or_directory ? "; check the path" : "";
}

}  // namespace

Settings defaults(const fs::path& folder) {
  Settings settings;
  settings.log.path = (folder / settings.log.path).lexically_normal();
  settings.runs.path = (folder / settings.runs.path).lexically_normal();
  settings.app.folder = folder;
  return settings;
}

Settings parse(std::string_view text, const fs::path& file, const Verbs& verbs) {
  const std::string file_name = core::to_utf8(file);
  const fs::path folder = file.parent_path();
  const Node root = parse_document(text, file_name);
  Settings settings = defaults(folder);
  const Type<Settings>& type = config_type();
  type.read(Value(root, file_name), {verbs, folder, settings, type.homes, settings.warnings},
            settings);
  return settings;
}

Settings load(const fs::path& file, const Verbs& verbs) {
  const std::string prefix = core::to_utf8(file) + ": ";
  std::error_code unknown;
  if (fs::is_directory(file, unknown)) throw Error(prefix + "this is a folder; name a file in it");
  if (fs::file_size(file, unknown) > kMaxFileBytes && !unknown) throw Error(prefix + kSizeAdvice);
  try {
    return parse(read_text(file, kMaxFileBytes), file, verbs);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::illegal_byte_sequence) throw Error(prefix + kEncodingAdvice);
    throw Error(prefix + "cannot read the file: " + error.code().message() +
                advice_on(error.code()));
  }
}

}  // namespace tidepool::config
