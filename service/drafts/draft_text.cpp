// Lays a draft out as a person would write it: a line for each key and each param.

#include "config/document.h"
#include "core/text.h"
#include "service/drafts/draft.h"

namespace tidepool::service::drafts {
namespace {

constexpr std::size_t kLineWidth = 100;

std::string quoted_key(const config::Node& member) {
  return config::compact_json(config::Node::string(member.key)) + ": ";
}

std::string on_one_line(const config::Node& node) {
  if (!node.is_container()) return config::compact_json(node);
  const bool is_object = node.kind == config::Node::Kind::object;
  std::string items;
  for (const config::Node& child : node.children) {
    items +=
        (items.empty() ? "" : ", ") + (is_object ? quoted_key(child) : "") + on_one_line(child);
  }
  return is_object ? "{ " + items + " }" : '[' + items + ']';
}

// Adds a piece to the last line, or starts a new one with `indent` if that is full.
void add_wrapped(std::string& text, std::string_view piece, std::string_view indent) {
  const std::size_t used = text.size() - (text.rfind('\n') + 1);
  if (used + 1 + piece.size() > kLineWidth) text.append("\n").append(indent);
  text.append(" ").append(piece);
}

std::string member_text(const config::Node& member) {
  std::string text = "  " + quoted_key(member);
  if (member.key == "params") {
    for (const config::Node& param : member.children) {
      text += &param == &member.children.front() ? "{\n    " : ",\n    ";
      text += quoted_key(param) + on_one_line(param);
    }
    return text + "\n  }";
  }
  if (member.key != "command") return text + on_one_line(member);
  text += '[' + on_one_line(member.children.front());
  for (std::size_t i = 1; i < member.children.size(); ++i) {
    add_wrapped(text += ',', on_one_line(member.children[i]), "             ");
  }
  return text + ']';
}

std::string as_comment(const std::string& note) {
  const std::string one_line = core::escape_controls(note);
  std::string text = "//";
  for (std::string_view rest = one_line; !rest.empty();) {
    add_wrapped(text, core::take_word(rest), "//  ");
  }
  return text + '\n';
}

}  // namespace

std::string Draft::json() const {
  std::string text;
  for (const config::Node& member : job.children) {
    text += (text.empty() ? "{\n" : ",\n") + member_text(member);
  }
  return text + "\n}\n";
}

std::string Draft::text() const {
  std::string comments;
  for (const std::string& gap : gaps) comments += as_comment(gap);
  for (const std::string& note : notes) comments += as_comment(note);
  return comments + json();
}

}  // namespace tidepool::service::drafts
