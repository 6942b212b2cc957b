#include "service/api/job_body.h"

#include <algorithm>
#include <utility>

#include "core/log.h"
#include "core/url.h"
#include "net/http/multipart.h"
#include "service/api/body_params.h"
#include "service/api/operations.h"
#include "service/jobs/invocation.h"
#include "service/runs/upload.h"

namespace tidepool::service {
namespace {

using config::JobSettings;
using net::Error;
using net::ErrorCode;
using net::Exchange;

// Input up to this size is simply kept in the order.
constexpr std::size_t kSmallInputBytes = 64 << 10;

// Fills in an order. Large input goes to an upload, which pauses reading while the disk is behind.
class OrderBody : public net::BodySink {
 public:
  OrderBody(Runs& runs, const JobSettings& job, RunOrder order, PlaceOrder place)
      : job_(job), order_(std::move(order)), runs_(runs), place_(std::move(place)) {}

  std::size_t held_bytes() const override { return bytes_of(order_); }
  bool is_backed_up() const override { return order_.upload && order_.upload->is_backed_up(); }
  void when_drained(const std::function<void()>& resume) override {
    order_.upload->when_drained(resume);
  }

 protected:
  Upload& upload() {
    if (!order_.upload) order_.upload = runs_.begin_upload(order_.job);
    return *order_.upload;
  }

  std::optional<Error> upload_error() const {
    return order_.upload ? order_.upload->error() : std::nullopt;
  }
  void place(Exchange& exchange) { place_(exchange, std::move(order_)); }

  const JobSettings& job_;
  RunOrder order_;

 private:
  Runs& runs_;
  const PlaceOrder place_;
};

class InputBody final : public OrderBody {
 public:
  using OrderBody::OrderBody;

  std::optional<Error> write(std::string_view bytes) override {
    if (!order_.upload && order_.input.size() + bytes.size() <= kSmallInputBytes) {
      order_.input += bytes;
      return std::nullopt;
    }
    if (!order_.input.empty()) upload().write(std::exchange(order_.input, {}));
    upload().write(bytes);
    return upload_error();
  }

  void finish(Exchange& exchange) override {
    if (!job_.reads_stdin && looks_like_params(order_.input, job_.params)) {
      static log::Throttle mistakes;
      mistakes.warn(
          "job {}: the body from {} looks like its params, but is passed as standard input; put "
          "them in the query, or set \"stdin\": false",
          order_.job, order_.peer);
    }
    place(exchange);
  }
};

class MultipartBody final : public OrderBody, private net::MultipartParser::Listener {
 public:
  MultipartBody(const Exchange& exchange, Runs& runs, const JobSettings& job, RunOrder order,
                PlaceOrder place_order)
      : OrderBody(runs, job, std::move(order), std::move(place_order)),
        parser_(net::header_parameter(*exchange.request().header("Content-Type"), "boundary")
                    .value_or("")),
        field_limit_(exchange.usual_limit()) {}

  std::optional<Error> write(std::string_view bytes) override {
    parser_.feed(bytes, *this);
    if (error_) return error_;
    return parser_.fault() ? malformed(parser_.fault()) : upload_error();
  }

  void finish(Exchange& exchange) override {
    if (!parser_.is_complete()) return exchange.refuse(malformed("it lacks its closing boundary"));
    place(exchange);
  }

  std::size_t held_bytes() const override { return OrderBody::held_bytes() + parser_.held_bytes(); }

 private:
  // A browser sends a file picker that was left empty as a file with no name and no content.
  enum class Part { field, file, file_unless_empty };

  static Error malformed(std::string_view why) {
    return {ErrorCode::bad_request, fmt::format("that is not a valid multipart body: {}", why)};
  }

  void begin_part(const std::string& name, const std::optional<std::string>& file_name) override {
    if (error_) return;
    const auto param = job_.params.find(core::to_lower(name));
    const bool is_known = param != job_.params.end();
    if (file_name && is_known && param->second.type == config::Param::Type::file) {
      file_param_ = param->first;
      part_ = file_name->empty() ? Part::file_unless_empty : Part::file;
      if (part_ == Part::file) upload().begin_file(file_param_, *file_name);
    } else if (file_name && !is_known) {
      error_ = {ErrorCode::bad_request,
                "a file is sent under a name that is none of this job's params; " +
                    help_for(order_.job, job_)};
    } else {
      part_ = Part::field;
      core::add_query_field(order_.params, name, "");
      count_field_bytes(name.size());
    }
  }

  void add_content(std::string_view bytes) override {
    if (part_ == Part::field) count_field_bytes(bytes.size());
    if (error_) return;
    if (part_ == Part::field) {
      order_.params += core::percent_encoded(bytes);
      return;
    }
    if (std::exchange(part_, Part::file) != Part::file) upload().begin_file(file_param_, "");
    upload().write(bytes);
  }

  void count_field_bytes(std::size_t bytes) {
    field_bytes_ += bytes;
    if (error_ || field_bytes_ <= field_limit_.bytes) return;
    error_ = {ErrorCode::too_long,
              fmt::format("the parts that are not files may have at most {} bytes; raise {}",
                          field_limit_.bytes, field_limit_.setting)};
  }

  net::MultipartParser parser_;
  const net::BodyLimit field_limit_;
  std::uint64_t field_bytes_ = 0;
  Part part_ = Part::field;
  std::string file_param_;
  std::optional<Error> error_;
};

// So that a caller hears of a mistake before it has sent a large input. The runs check again.
std::optional<Error> check_params(const JobSettings& job, std::string_view query) {
  try {
    CommandTemplate(job).fill(RunArguments{query});
    return std::nullopt;
  } catch (const BadParams& error) {
    return Error{ErrorCode::bad_request, error.what(), error.param};
  }
}

bool has_json_type(const net::HttpRequest& request) {
  const std::string type = core::to_lower(request.header("Content-Type").value_or(""));
  return core::trim(std::string_view(type).substr(0, type.find(';'))).ends_with("json");
}

}  // namespace

net::BodyLimit body_limit_of(const Exchange& exchange, const JobSettings& job) {
  if (job.max_input_bytes) return {*job.max_input_bytes, "the job's max_input_bytes"};
  return {exchange.usual_limit().bytes,
          "limits.max_request_bytes, or give the job max_input_bytes"};
}

std::optional<Error> check_content_coding(const Exchange& exchange, const std::string& name,
                                          const JobSettings& job) {
  const std::string_view coding = exchange.request().header("Content-Encoding").value_or("");
  if (coding.empty() || core::equal_ignoring_case(coding, "identity")) return std::nullopt;
  if (job.reads_stdin) {
    return Error{ErrorCode::unsupported_body,
                 "a body is not unpacked here; send it without a Content-Encoding"};
  }
  static log::Throttle packed;
  packed.warn(
      "job {}: the body from {} has a Content-Encoding, and is passed on still packed; set "
      "\"stdin\": true to refuse such bodies",
      name, exchange.peer());
  return std::nullopt;
}

void read_job_body(Exchange& exchange, Runs& runs, const JobSettings& job, RunOrder order,
                   PlaceOrder place) {
  const net::HttpRequest& request = exchange.request();
  if (request.body_size == 0U) return place(exchange, std::move(order));
  if (!exchange.passes(check_content_coding(exchange, order.job, job))) return;
  const net::BodyLimit limit = body_limit_of(exchange, job);

  if (job.reads_stdin.value_or(true)) {
    const bool is_small = request.body_size && *request.body_size <= kSmallInputBytes;
    if (!is_small && !exchange.passes(check_params(job, order.params))) return;
    return exchange.read_body(
        limit, std::make_unique<InputBody>(runs, job, std::move(order), std::move(place)));
  }
  if (request.lists("Content-Type", "multipart/form-data")) {
    return exchange.read_body(limit, std::make_unique<MultipartBody>(
                                         exchange, runs, job, std::move(order), std::move(place)));
  }

  const bool is_json = has_json_type(request);
  const bool may_be_params =
      is_json || request.lists("Content-Type", kFormType) || !request.header("Content-Type");
  auto add_params = [is_json, may_be_params, order = std::move(order), place = std::move(place)](
                        Exchange& complete, const std::string& body) mutable {
    if (!may_be_params && !body.empty()) {
      return complete.refuse(
          {ErrorCode::unsupported_body,
           "this job reads no input, so a body must hold its params: as "
           "application/json, application/x-www-form-urlencoded or multipart/form-data"});
    }
    if (complete.passes(add_params_of_body(order.params, body, is_json)))
      place(complete, std::move(order));
  };
  exchange.read_body(std::ranges::min(exchange.usual_limit(), limit, {}, &net::BodyLimit::bytes),
                     std::make_unique<net::WholeBody>(std::move(add_params)));
}

}  // namespace tidepool::service
