#include "toolkit/files/matio_session.h"

#include <string_view>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

std::mutex matio_mutex;
std::string* logged_error = nullptr;

/// HDF5 logs a message for each function on its stack, with the cause in the last line of the last.
void record(std::string_view message) {
  constexpr std::string_view kCauseLabel = "minor: ";
  const std::size_t label = message.find(kCauseLabel);
  if (label != std::string_view::npos) {
    *logged_error = message.substr(label + kCauseLabel.size());
  } else if (logged_error->empty()) {
    *logged_error = message;
  }
}

}  // namespace

MatioSession::MatioSession() : lock_(matio_mutex) {
  logged_error = &error_;
  // Versions of matio differ in whether the message is const.
  Mat_LogInitFunc("matstack", [](int level, auto* message) {
    if (level <= (MATIO_LOG_LEVEL_CRITICAL)) record(message);
  });
}

MatioSession::~MatioSession() { Mat_LogInit("matio"); }

void MatioSession::require(bool succeeded, const std::string& place,
                           const std::string& cause) const {
  if (!error_.empty()) fail(place, cause + " (" + error_ + ")");
  if (!succeeded) fail(place, cause);
}

}  // namespace matstack::detail::toolkit
