#pragma once

#include <windows.h>

#include <string>

namespace tidepool::service {

// The numbers are the message IDs in resources/messages.mc.
enum class EventId : DWORD {
  started = 1,
  stopped = 2,
  failed = 3,
  reload_failed = 4,
  trouble_began = 5,
  trouble_ended = 6,
};

// Writes to the Application log, with the service's name as the source. Any thread may call it.
void report_event(const std::string& source, EventId id, const std::string& text);

// Tells Event Viewer where the messages are. Both need elevation, and throw.
void register_event_source(const std::string& source);
void remove_event_source(const std::string& source);

}  // namespace tidepool::service
