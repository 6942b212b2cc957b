#include "service/host/windows/event_log.h"

#include <memory>

#include "core/os/wide_win32.h"
#include "core/text.h"
#include "service/host/windows/registry.h"
#include "service/host/windows/system.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMaxEventCharacters = 30'000;  // ReportEvent refuses more than 31,839.

WORD type_of(EventId id) {
  if (id == EventId::failed || id == EventId::trouble_began) return EVENTLOG_ERROR_TYPE;
  return id == EventId::reload_failed ? EVENTLOG_WARNING_TYPE : EVENTLOG_INFORMATION_TYPE;
}

ServicesKey key_of(const std::string& source) {
  return ServicesKey("EventLog\\Application\\" + source);
}

// A program that embeds the server may have no message table. The system's EventCreate.exe has one
// that, like ours, shows an event's text as it is.
std::filesystem::path message_file() {
  const bool has_table = FindResourceW(nullptr, MAKEINTRESOURCEW(1), RT_MESSAGETABLE) != nullptr;
  return has_table ? os::own_executable() : system_folder() / "EventCreate.exe";
}

}  // namespace

void report_event(const std::string& source, EventId id, const std::string& text) {
  const std::unique_ptr<void, decltype(&DeregisterEventSource)> log(
      RegisterEventSourceW(nullptr, os::widen(source).c_str()), &DeregisterEventSource);
  if (!log) return;
  const std::wstring wide = os::widen(text).substr(0, kMaxEventCharacters);
  const wchar_t* strings[] = {wide.c_str()};
  ReportEventW(log.get(), type_of(id), 0, static_cast<DWORD>(id), nullptr, 1, 0, strings, nullptr);
}

void register_event_source(const std::string& source) {
  const ServicesKey key = key_of(source);
  key.set_text(L"EventMessageFile", core::to_utf8(message_file()), REG_EXPAND_SZ);
  key.set_number(L"TypesSupported",
                 EVENTLOG_ERROR_TYPE | EVENTLOG_WARNING_TYPE | EVENTLOG_INFORMATION_TYPE);
}

void remove_event_source(const std::string& source) { key_of(source).remove(); }

}  // namespace tidepool::service
