#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "core/time.h"

namespace tidepool::service {

// Questions about runs, each asked again when its run changes until it has an answer. For the
// desk's thread.
class Questions {
 public:
  struct Question {
    std::string run;
    std::stop_token abandoned;
    std::function<bool()> answer;  // False if it has to wait.
  };

  void ask(Question question) { due_.push_back(std::move(question)); }
  void changed(const std::string& run);
  void all_changed();

  // Returns when to call it again at the latest.
  core::Instant answer_due(core::Instant now);

 private:
  std::vector<Question> due_;
  std::multimap<std::string, Question> waiting_;
  core::Instant sweep_at_;
};

}  // namespace tidepool::service
