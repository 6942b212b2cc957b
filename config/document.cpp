#include "config/document.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>
#include <utility>

#include "config/config.h"
#include "config/read_text.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Json = nlohmann::json;
using Kind = Node::Kind;

// What the Windows C runtime leaves in place of bytes that are not UTF-8.
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Our own words for the library's complaint, whose text may quote a secret.
std::string syntax_advice(std::string_view complaint, std::string_view last_read) {
  const auto expected_at = complaint.rfind("; expected ");
  const std::string_view expected =
      expected_at == complaint.npos ? "" : complaint.substr(expected_at);
  const std::string_view problem = complaint.substr(0, complaint.find("; last read"));

  if (contains(problem, "number overflow")) return "this number is too large; use a smaller one";
  if (contains(problem, "ill-formed UTF-8")) return kEncodingAdvice;
  if (contains(problem, "backslash") || contains(problem, "'\\u'")) return kBackslashAdvice;
  if (contains(problem, "invalid string")) {
    if (contains(last_read, "\\\"") || contains(problem, "surrogate")) return kBackslashAdvice;
    return "a string is not closed on its line, or holds a tab; end it with a double quote";
  }
  if (contains(problem, "invalid comment")) return "write a comment as // ... or /* ... */";
  if (contains(problem, "invalid number")) return "write a number as plain digits, such as 7008";
  if (contains(problem, "unexpected end of input")) {
    return "the file ends too early; close each { and [";
  }
  if (contains(expected, "end of input")) return "text follows the closing bracket; remove it";
  if (contains(problem, "invalid literal")) {
    return "unexpected character; put text in straight double quotes, write numbers as plain "
           "digits and null, true and false in lower case, and start comments with //";
  }
  if (contains(problem, "object key - unexpected '}'") ||
      contains(problem, "value - unexpected ']'")) {
    return "a comma comes before this closing bracket; remove the trailing comma";
  }
  if (contains(expected, "':'")) return "a colon must follow the key";
  if (contains(expected, "string literal")) return "expected a key in double quotes";
  if (contains(problem, "parsing value")) return "a value is missing here";
  return "expected a comma or the matching closing bracket; add the one that is missing";
}

class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(std::string_view text, const std::string& file)
      : text_(text), file_(file), stream_(std::string(text)) {}

  Node build() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    return std::move(open_.front().children.front());
  }

  bool null() override { return add(Kind::null, "null"); }
  bool boolean(bool value) override { return add(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override {
    return add(Kind::number, std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return add(Kind::number, std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add(Kind::number, text);
  }
  bool string(string_t& text) override {
    require_decoded(text);
    return add(Kind::string, text);
  }
  bool binary(binary_t& /*value*/) override { return false; }  // Only binary formats have these.
  bool key(string_t& text) override {
    require_decoded(text);
    key_ = text;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t position, const std::string& last_read,
                   const Json::exception& error) override {
    fail(position, syntax_advice(error.what(), last_read));
  }

 private:
  std::size_t bytes_read() {
    return static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
  }

  // The last byte read is left out: the parser looks one past a number, perhaps at a line end.
  std::size_t current_line() {
    for (const auto end = bytes_read(); counted_ + 1 < end; ++counted_) {
      if (text_[counted_] == '\n') ++line_;
    }
    return line_;
  }

  [[noreturn]] void fail(std::size_t position, const std::string& advice) const {
    const auto before = text_.substr(0, std::max<std::size_t>(position, 1) - 1);
    const auto on_its_line = before.substr(before.rfind('\n') + 1);
    const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
    throw Error(fmt::format("{}, line {}, column {}: {}", file_,
                            std::ranges::count(before, '\n') + 1,
                            std::ranges::count_if(on_its_line, starts_character) + 1, advice));
  }

  void require_decoded(const std::string& text) {
    if (contains(text, kReplacementCharacter)) fail(bytes_read(), kEncodingAdvice);
  }

  Node make(Kind kind, const std::string& text) {
    return {kind, current_line(), std::exchange(key_, {}), text, {}};
  }

  bool add(Kind kind, const std::string& text) {
    open_.back().children.push_back(make(kind, text));
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() > kMaxDepth) {
      fail(bytes_read(), fmt::format("nested over {} levels deep; flatten it", kMaxDepth));
    }
    open_.push_back(make(kind, {}));
    return true;
  }

  bool close() {
    Node finished = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(finished));
    return true;
  }

  const std::string_view text_;
  const std::string& file_;
  std::istringstream stream_;          // Its read position is how we know where the parser is.
  std::vector<Node> open_ = {Node{}};  // A holder for the root, then the unclosed containers.
  std::string key_;
  std::size_t counted_ = 0, line_ = 1;
};

// The config's folder need not be named in UTF-8 on Linux.
std::string in_quotes(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

// `margin` is the line break and indent of the line that the node starts on; empty for one line.
std::string json_of(const Node& node, const std::string& margin) {
  if (node.kind == Kind::string) return in_quotes(node.text);
  if (!node.is_container()) return node.text;

  const std::string inner = margin.empty() ? margin : margin + "  ";
  std::string items;
  for (const Node& child : node.children) {
    items += items.empty() ? inner : ',' + inner;
    if (node.kind == Kind::object) items += in_quotes(child.key) + (margin.empty() ? ":" : ": ");
    items += json_of(child, inner);
  }
  if (!items.empty()) items += margin;
  return node.kind == Kind::object ? '{' + items + '}' : '[' + items + ']';
}

const char* read_advice(std::error_code failure) {
  if (failure == std::errc::permission_denied) {
    return "; use an account that may read it, such as an elevated prompt or root";
  }
  return failure == std::errc::no_such_file_or_directory ? "; check the path" : "";
}

}  // namespace

std::string read_document(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  const std::string prefix = core::to_utf8(file) + ": ";
  std::error_code unknown;
  if (fs::is_directory(file, unknown)) throw Error(prefix + "this is a folder; name a file in it");
  if (fs::file_size(file, unknown) > kMaxFileBytes && !unknown) throw Error(prefix + kSizeAdvice);
  try {
    return read_text(file, kMaxFileBytes);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::illegal_byte_sequence) throw Error(prefix + kEncodingAdvice);
    throw Error(prefix + "cannot read the file: " + error.code().message() +
                read_advice(error.code()));
  }
}

Node parse_document(std::string_view text, const std::string& file) {
  if (text.size() > kMaxFileBytes) throw Error(file + ": " + kSizeAdvice);
  // The parser would take a NUL, of which UTF-16 is full, for the end of the text.
  if (text.find('\0') != text.npos) throw Error(file + ": " + kEncodingAdvice);
  text = core::without_byte_order_mark(text);
  if (text.find_first_not_of(" \t\r\n") == text.npos) {
    throw Error(file + ": the file is empty; write {} and put any keys inside it");
  }
  return TreeBuilder(text, file).build();
}

std::string compact_json(const Node& node) { return json_of(node, ""); }
std::string indented_json(const Node& node) { return json_of(node, "\n"); }

}  // namespace tidepool::config
