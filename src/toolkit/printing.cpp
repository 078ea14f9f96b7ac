#include "matstack/toolkit/printing.h"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <sstream>

#include "kernels/element.h"
#include "toolkit/request.h"

namespace matstack {
namespace {

using detail::Array;

constexpr std::int64_t kShownAtEachEnd = 3;

class Printer {
 public:
  Printer(const View& on_cpu, const PrintOptions& options)
      : array_(Array::of(on_cpu)),
        precision_(options.precision),
        elides_(on_cpu.size() > options.threshold) {}

  std::string text() {
    // The first pass only finds the widest element.
    print(0, 0);
    out_.str("");
    print(0, 0);
    return out_.str();
  }

 private:
  void print(int axis, std::int64_t offset) {
    if (axis == array_.rank()) {
      const std::string text = element(offset);
      width_ = std::max(width_, static_cast<int>(text.size()));
      out_ << std::setw(width_) << text;
      return;
    }
    const int deeper = array_.rank() - 1 - axis;
    const std::string separator =
        deeper == 0 ? ", "
                    : "," + std::string(deeper > 1 ? 2 : 1, '\n') + std::string(axis + 1, ' ');
    const std::int64_t extent = array_.shape[axis];
    out_ << '[';
    for (std::int64_t i = 0; i < extent; ++i) {
      if (i > 0) out_ << separator;
      if (elides_ && i == kShownAtEachEnd && extent > 2 * kShownAtEachEnd) {
        out_ << "..." << separator;
        i = extent - kShownAtEachEnd;
      }
      print(axis + 1, offset + i * array_.strides[axis]);
    }
    out_ << ']';
  }

  [[nodiscard]] std::string element(std::int64_t offset) const {
    const detail::Operand operand{
        .data = array_.data, .imag_offset = 1, .conjugate = array_.conjugate};
    std::ostringstream text;
    text << std::boolalpha << std::setprecision(precision_);
    detail::visit(array_.dtype, [&]<class T>(std::type_identity<T>) {
      const T value = detail::read_element<T>(operand, offset);
      text << detail::real(value);
      if constexpr (detail::kIsComplex<T>) text << std::showpos << value.im << 'i';
    });
    return text.str();
  }

  Array array_;
  int precision_;
  bool elides_;
  int width_ = 0;
  std::ostringstream out_;
};

}  // namespace

std::string to_string(const View& a, const PrintOptions& options) {
  detail::toolkit::Request("to_string", options.context).input("a", a);
  if (a.size() == 0) return a.rank() == 1 ? "[]" : "[] of shape " + to_string(a.shape());
  if (!a.device().is_cuda()) return Printer(a, options).text();
  return Printer(Tensor(a, Device::cpu(), options.context), options).text();
}

std::ostream& operator<<(std::ostream& out, const View& a) {
  return out << to_string(a, {.precision = static_cast<int>(out.precision())});
}

}  // namespace matstack
