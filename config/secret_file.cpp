#include "config/secret_file.h"

#include <system_error>
#include <utility>

#include "config/object.h"
#include "config/paths.h"
#include "config/read_text.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

// Windows allows a variable 32,767 characters.
constexpr std::size_t kMaxSecretBytes = 32'000;

std::string text_of_secret_file(const Value& value, const std::filesystem::path& file) {
  const std::string name = core::to_utf8(file);
  std::error_code unknown;
  if (std::filesystem::exists(file, unknown) && !std::filesystem::is_regular_file(file, unknown)) {
    value.fail(name + " is not an ordinary file; name the file that holds the secret");
  }
  std::string text;
  try {
    text = read_text(file, kMaxSecretBytes);
  } catch (const std::system_error& error) {
    value.fail(fmt::format("cannot read {}: {}", name, error.code().message()));
  }
  if (text.size() > kMaxSecretBytes) {
    value.fail(
        fmt::format("{} is over {} bytes; check that it is the right file", name, kMaxSecretBytes));
  }
  if (text.find('\0') != text.npos) value.fail(name + ": " + kEncodingAdvice);
  return text;
}

}  // namespace

std::string read_secret_file(const Value& value, const Context& in) {
  value.require_keys_among(words("file"), {});
  const auto name = value.find("file");
  if (!name) value.fail(R"(name the secret's file, as in { "file": "secrets/db" })");
  const std::filesystem::path file = read_path(*name, in.folder);
  in.found.secret_files.insert(file);

  std::string text(core::without_byte_order_mark(text_of_secret_file(*name, file)));
  if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
  if (text.empty()) name->fail(core::to_utf8(file) + " is empty; write the secret in it");
  return text;
}

Type<std::string> or_file(Type<std::string> type) {
  type.read = [read = type.read](const Value& value, const Context& in, std::string& setting) {
    if (!names_a_file(value)) return read(value, in, setting);
    Node secret = Node::string(read_secret_file(value, in));
    secret.line = value.node().line;
    read(value.with_node(secret), in, setting);
  };
  type.schema = or_file_schema(std::move(type.schema));
  return type;
}

Node or_file_schema(Node schema) {
  Node file = object_schema();
  add_property(file, "file", "Holds the secret. One line end at its end is dropped.", text().schema,
               true, std::nullopt);
  for (const Node& rule : file.children) {
    if (rule.key != "type") schema.set(rule.key, rule);
  }
  return or_type(std::move(schema), "object");
}

}  // namespace tidepool::config
