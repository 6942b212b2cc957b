#include "net/monitor_connection.h"

#include <array>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <memory>
#include <string>
#include <utility>

#include "net/http.h"

namespace tidepool::net {

// Sends one answer and closes, all within a deadline. Belongs to the I/O thread.
class MonitorConnection : public std::enable_shared_from_this<MonitorConnection> {
 public:
  MonitorConnection(asio::ip::tcp::socket socket, MonitorContext& context)
      : context_(context), socket_(std::move(socket)), deadline_(socket_.get_executor()) {
    if (context_.open.size() >= context_.max_open) context_.open.front()->close();
    context_.open.push_back(this);
  }
  virtual ~MonitorConnection() { context_.open.remove(this); }

  void answer(std::string text) {
    answer_ = std::move(text);
    restart_deadline();
    asio::async_write(socket_, asio::buffer(answer_),
                      [this, self = shared_from_this()](asio::error_code error, std::size_t) {
                        if (error) return;
                        socket_.shutdown(asio::socket_base::shutdown_send, error);
                        read();
                      });
  }

 protected:
  // These two are called only until there is an answer.
  virtual void received(std::string_view /*bytes*/) {}
  virtual void timed_out() { close(); }

  // After the answer it discards what comes, since closing with unread input would reset the
  // connection and could cost the client its answer.
  void read() {
    if (std::exchange(reading_, true)) return;
    socket_.async_read_some(asio::buffer(input_), [this, self = shared_from_this()](
                                                      asio::error_code error, std::size_t size) {
      reading_ = false;
      if (error) return;
      if (answer_.empty()) return received({input_.data(), size});
      read();
    });
  }

  void restart_deadline() {
    deadline_.expires_after(context_.patience);
    deadline_.async_wait([weak = weak_from_this()](asio::error_code error) {
      const auto self = weak.lock();
      if (error || !self) return;
      if (self->answer_.empty()) return self->timed_out();
      self->close();
    });
  }

  void close() {
    context_.open.remove(this);
    asio::error_code ignored;
    socket_.cancel(ignored);  // Under Wine, a blocked write outlives the socket's closing.
    socket_.close(ignored);
  }

  MonitorContext& context_;

 private:
  asio::ip::tcp::socket socket_;
  asio::steady_timer deadline_;
  std::array<char, 4096> input_{};
  bool reading_ = false;
  std::string answer_;
};

namespace {

class HttpConnection final : public MonitorConnection {
 public:
  HttpConnection(asio::ip::tcp::socket socket, MonitorContext& context, bool on_loopback)
      : MonitorConnection(std::move(socket), context), on_loopback_(on_loopback) {}

  void start() {
    restart_deadline();
    read();
  }

 private:
  void received(std::string_view bytes) override {
    switch (reader_.feed(bytes)) {
      case HttpRequestReader::Status::incomplete:
        return read();
      case HttpRequestReader::Status::invalid:
        return respond(plain_response(400, "this listener speaks HTTP, and that is not a request"));
      case HttpRequestReader::Status::too_large:
        return respond(plain_response(431, "the request line and headers are over 16 KiB"));
      case HttpRequestReader::Status::complete:
        return respond(response_to(reader_.request()));
    }
  }

  // A browser opens spare connections, and would take a 408 on one for its next answer.
  void timed_out() override {
    if (!reader_.has_begun()) return close();
    respond(plain_response(408, "the request took too long to arrive"));
  }

  HttpResponse response_to(const HttpRequest& request) {
    // A web page can point its own name at 127.0.0.1, but the browser still sends that name.
    if (on_loopback_ && request.host && !names_loopback(*request.host)) {
      return plain_response(403, "on loopback, Host must be localhost or a loopback address");
    }
    if (request.method != "GET" && request.method != "HEAD") {
      return plain_response(405, "this listener is read-only: use GET or HEAD");
    }
    return context_.reporter.http_get(request.path, context_.stats);
  }

  void respond(const HttpResponse& response) {
    answer(response_head(response) + (reader_.request().method == "HEAD" ? "" : response.body));
  }

  const bool on_loopback_;
  HttpRequestReader reader_;
};

}  // namespace

void serve_http(asio::ip::tcp::socket socket, const ListenerOptions& listener,
                MonitorContext& context) {
  std::make_shared<HttpConnection>(std::move(socket), context, listener.is_loopback())->start();
}

void serve_agent(asio::ip::tcp::socket socket, MonitorContext& context) {
  std::make_shared<MonitorConnection>(std::move(socket), context)
      ->answer(context.reporter.agent_line(context.stats) + '\n');
}

}  // namespace tidepool::net
