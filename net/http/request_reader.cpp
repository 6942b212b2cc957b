#include "net/http/request_reader.h"

#include <llhttp.h>

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace tidepool::net {
namespace {

bool is_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

std::optional<std::string_view> HttpRequest::header(std::string_view name) const {
  for (const auto& [field, value] : headers) {
    if (core::equal_ignoring_case(field, name)) return core::trim(value);
  }
  return std::nullopt;
}

bool HttpRequest::lists(std::string_view name, std::string_view item) const {
  for (const auto& [field, value] : headers) {
    if (!core::equal_ignoring_case(field, name)) continue;
    for (std::string_view rest = value; !rest.empty();) {
      const std::string_view one = rest.substr(0, rest.find(','));
      if (core::equal_ignoring_case(core::trim(one.substr(0, one.find(';'))), item)) return true;
      rest.remove_prefix(std::min(one.size() + 1, rest.size()));
    }
  }
  return false;
}

struct HttpRequestReader::Parser {
  struct Message {
    HttpRequest request;
    std::size_t head_bytes = 0;
    bool has_begun = false, amid_header = false;
    char last_byte = 0;
    bool has_text = false, has_crlf = false, has_bare_lf = false;
    const char* fault = nullptr;
  };

  llhttp_t state{};
  Message message;

  Parser() {
    static const llhttp_settings_t settings = callbacks();
    llhttp_init(&state, HTTP_REQUEST, &settings);
    state.data = this;
  }

  static llhttp_settings_t callbacks() {
    llhttp_settings_t settings;
    llhttp_settings_init(&settings);
    settings.on_message_begin = on_event<&Parser::begin>;
    settings.on_url = on_text<&Parser::add_to_target>;
    settings.on_header_field = on_text<&Parser::add_to_field>;
    settings.on_header_value = on_text<&Parser::add_to_value>;
    settings.on_header_value_complete = on_event<&Parser::end_header>;
    settings.on_headers_complete = on_event<&Parser::end_head>;
    settings.on_message_complete = [](llhttp_t*) -> int { return HPE_PAUSED; };
    return settings;
  }

  template <int (Parser::*kMethod)()>
  static int on_event(llhttp_t* from) {
    return (static_cast<Parser*>(from->data)->*kMethod)();
  }

  template <int (Parser::*kMethod)(std::string_view)>
  static int on_text(llhttp_t* from, const char* text, std::size_t size) {
    return (static_cast<Parser*>(from->data)->*kMethod)({text, size});
  }

  int refuse(const char* fault) {
    message.fault = fault;
    return -1;
  }

  int begin() {
    message.has_begun = true;
    return HPE_OK;
  }

  int add_to_target(std::string_view text) {
    message.request.path += text;
    return HPE_OK;
  }

  int add_to_field(std::string_view text) {
    if (!std::exchange(message.amid_header, true)) message.request.headers.emplace_back();
    message.request.headers.back().first += text;
    return HPE_OK;
  }

  int add_to_value(std::string_view text) {
    if (message.amid_header) message.request.headers.back().second += text;
    return HPE_OK;
  }

  int end_header() {
    message.amid_header = false;
    return HPE_OK;
  }

  std::ptrdiff_t count(std::string_view name) const {
    return std::ranges::count_if(message.request.headers, [name](const auto& header) {
      return core::equal_ignoring_case(header.first, name);
    });
  }

  int end_head() {
    HttpRequest& request = message.request;
    if (count("Host") > 1) return refuse("it has two Host headers");
    request.method = llhttp_method_name(static_cast<llhttp_method_t>(state.method));
    request.is_http_1_1 = state.http_major == 1 && state.http_minor == 1;
    request.keep_alive = llhttp_should_keep_alive(&state) != 0;
    split_target();
    state.upgrade = 0;  // An offer of another protocol is ignored.
    if (!std::ranges::all_of(request.headers,
                             [](const auto& header) { return is_token(header.first); })) {
      return refuse("a header's name is not one word");
    }
    request.body_size = state.content_length;

    if (const auto coding = request.header("Transfer-Encoding")) {
      const bool is_plain = request.is_http_1_1 && count("Transfer-Encoding") == 1 &&
                            core::equal_ignoring_case(*coding, "chunked");
      if (!is_plain) return refuse("the only Transfer-Encoding is 1.1's chunked");
      if (count("Content-Length") > 0) return refuse("it has both a length and chunks");
      request.body_size.reset();
    }
    constexpr int kWithoutBody = 1;  // HttpBodyReader reads it.
    return kWithoutBody;
  }

  void split_target() {
    std::string& path = message.request.path;
    if (const std::size_t mark = path.find('?'); mark != std::string::npos) {
      message.request.query = path.substr(mark + 1);
      path.resize(mark);
    }
    // A client that takes us for a proxy sends the whole URL.
    if (path.starts_with("http://") || path.starts_with("https://")) {
      path.erase(0, path.find('/', path.find("//") + 2));
    }
  }

  // A head that is typed by hand may end every line in LF alone, but may not mix the two ends.
  bool has_clear_line_ends(std::string_view bytes) {
    for (const char byte : bytes) {
      const char before = std::exchange(message.last_byte, byte);
      if (before == '\r' && byte != '\n') return false;
      if (before == '\n' && core::is_blank(byte)) return false;
      if (byte != '\n') {
        message.has_text |= byte != '\r';
      } else if (message.has_text) {
        (before == '\r' ? message.has_crlf : message.has_bare_lf) = true;
      }
    }
    return !message.has_crlf || !message.has_bare_lf;
  }
};

HttpRequestReader::HttpRequestReader() : parser_(std::make_unique<Parser>()) {}

HttpRequestReader::~HttpRequestReader() = default;

HttpRequestReader::Status HttpRequestReader::feed(std::string_view& input) {
  Parser::Message& message = parser_->message;
  llhttp_t* const state = &parser_->state;
  std::string_view taken = input.substr(0, kMaxHeadBytes - message.head_bytes);
  const llhttp_errno_t result = llhttp_execute(state, taken.data(), taken.size());
  if (result != HPE_OK && result != HPE_PAUSED) return Status::invalid;
  if (result == HPE_PAUSED) taken = {taken.data(), llhttp_get_error_pos(state)};
  input.remove_prefix(taken.size());
  message.head_bytes += taken.size();
  if (!parser_->has_clear_line_ends(taken)) {
    message.fault = "each line of its head must end in CRLF, and none may be folded";
    return Status::invalid;
  }
  if (result == HPE_PAUSED) return Status::complete;
  return message.head_bytes == kMaxHeadBytes ? Status::too_large : Status::incomplete;
}

void HttpRequestReader::clear() {
  const Parser::Message freed = std::exchange(parser_->message, {});
  llhttp_reset(&parser_->state);
}

bool HttpRequestReader::has_begun() const { return parser_->message.has_begun; }
const HttpRequest& HttpRequestReader::request() const { return parser_->message.request; }

std::size_t HttpRequestReader::held_bytes() const {
  const Parser::Message& message = parser_->message;
  if (!message.has_begun) return 0;
  const auto& headers = message.request.headers;
  return message.head_bytes + headers.size() * sizeof(headers.front());
}

std::string_view HttpRequestReader::fault() const {
  const char* const ours = parser_->message.fault;
  return ours ? ours : llhttp_get_error_reason(&parser_->state);
}

}  // namespace tidepool::net
