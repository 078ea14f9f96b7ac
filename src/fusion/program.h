// What one member of a batch goes through in a fused call.
//
// A program is real throughout, and of one precision. A node makes a run of numbers, and reads any
// numbers of earlier nodes. So a transpose, a slice, a broadcast or the real part costs nothing.
#pragma once

#include <optional>
#include <vector>

#include "fusion/maps.h"
#include "matstack/types.h"

namespace matstack::detail::fusion {

/// One number that a node makes.
struct Ref {
  int node;
  int element;

  bool operator==(const Ref&) const = default;
};

/// A matrix that a node reads, row by row. A complex element's two parts are adjacent.
struct Argument {
  int rows = 0;
  int cols = 0;
  int parts = 1;
  std::vector<Ref> refs;

  [[nodiscard]] Ref at(int i, int j) const { return refs[(i * cols + j) * parts]; }
};

/// An argument that lies evenly within one node, or whose two parts lie alike in two.
struct Strided {
  int node;
  int offset;
  int row_stride;
  int col_stride;
  int imag_offset;
  int imag_node = node;

  /// From a real part to its imaginary one, if each node starts at one of these offsets.
  [[nodiscard]] int imag_distance(const std::vector<int>& offsets, int unit = 1) const {
    return (offsets[imag_node] - offsets[node]) / unit + imag_offset;
  }
};

std::optional<Strided> as_strided(const Argument& argument);

/// The problems of kernels/ that a step can be.
enum class ProblemKind {
  solve,
  lu_factor,
  lu_solve,
  triangular_solve,
  cholesky,
  cholesky_solve,
  qr,
  qr_solve,
  svd,
  svd_solve,
  rank,
  polar,
  eigh,
  eig,
  schur,
  schur_function,
  sylvester,
  expm,
  spectral,
  pivoted_qr,
  pivoted_cholesky,
  oblong_lu,
  cholesky_update,
  tridiagonal,
  banded,
  norm
};

/// A field of a step's problem: one of the node's arguments, a part of what it makes, or absent.
struct Field {
  enum class Role { absent, argument, result, indices };

  Role role = Role::absent;
  /// Which argument, or else the first of the node's elements.
  int position = 0;
  int rows = 0;
  int cols = 0;
  int parts = 1;
};

/// The forms in fusion/device/quick.h, which leave the rare hard matrix to the step's kernel.
enum class Quick { none, positive_definite_solve, polar };

struct Step {
  ProblemKind problem{};
  bool complex = false;
  /// The problem's operands in their order, and then its flags.
  std::vector<Field> fields;
  std::vector<bool> flags;
  /// Whether the last operand is that of a GivenNumber.
  bool ends_in_number = false;
  /// What follows the flags in some problems: a MatrixFunction, or a count of diagonals.
  std::optional<int> setting{};
  /// Whether only the lower triangle of the first argument counts.
  bool reads_lower = false;
  /// If so, the last argument is a truth value, and the results are of no use where it is false.
  bool conditional = false;
  Quick quick = Quick::none;
};

enum class NodeKind { input, constant, map, reduce, product, step };

struct Node {
  NodeKind kind{};
  /// It makes rows × cols numbers.
  int rows = 0;
  int cols = 0;
  /// A reduction folds each row of its one argument. A product has two for each term, and may have
  /// one more, which it adds.
  std::vector<Argument> arguments{};
  /// Of a map or a reduction.
  Map map = Map::copy;
  /// For each term of a product, and then for what it adds.
  std::vector<bool> negated{};
  std::vector<double> constants{};
  Step step{};
  /// Which of its numbers anything depends on. It is empty if none does.
  std::vector<bool> live{};

  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] int terms() const { return static_cast<int>(arguments.size() / 2); }
  [[nodiscard]] bool has_addend() const { return arguments.size() % 2 == 1; }
};

/// Where a field lies, for the step that is node `id`.
Strided place_of(const Node& step, int id, const Field& field);
/// Whether anything depends on one of a step's results.
bool is_live(const Node& step, const Field& result);

/// An input or an output, whose numbers are the first of a node, in order.
struct Port {
  int node;
  int rows;
  int cols;
  int parts;
  /// Its array's axes after the batch's: 2, or 1 for a column, or 0.
  int axes;

  [[nodiscard]] int size() const { return rows * cols * parts; }
};

/// A loop over the first axis of the items. The inputs are the carries, the items and then
/// constants. The outputs are the next carries, and then what is stacked along that axis.
struct Scan {
  int carries = 0;
  /// 0 if there is no loop.
  int items = 0;
  bool backwards = false;
};

struct Program {
  /// float32 or float64.
  DType precision = DType::float64;
  Scan scan;
  /// Each reads only earlier ones.
  std::vector<Node> nodes{};
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
  /// The node of a member's first failure, or -1 if no step's failure counts.
  int failure = -1;

  [[nodiscard]] bool is_carry(std::size_t port) const {
    return static_cast<int>(port) < scan.carries;
  }
  [[nodiscard]] bool is_item(std::size_t input) const {
    return !is_carry(input) && static_cast<int>(input) < scan.carries + scan.items;
  }
  [[nodiscard]] bool is_stacked(std::size_t output) const {
    return scan.items > 0 && !is_carry(output);
  }
};

/// Folds sums into products, and finds what is live. Afterwards the arguments of products and steps
/// are strided, and no other reads several nodes unless it is a copy's.
void optimise(Program& program);

/// Whether every step and product is of a size that the kernels keep on chip.
bool has_small_steps(const Program& program);

/// Places in a workspace, counted in numbers.
struct Allocation {
  std::vector<int> offsets;
  int size = 0;
};

/// Gives each node in `order` room for `sizes` numbers, which later ones reuse once it has been
/// read for the last time, unless it is `kept`.
Allocation allocate(const Program& program, const std::vector<int>& order,
                    const std::vector<int>& sizes, const std::vector<bool>& kept);

}  // namespace matstack::detail::fusion
