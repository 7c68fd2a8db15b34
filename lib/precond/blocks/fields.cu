// Block Gauss-Seidel over the fields: M = D + L, where each block of D^-1 is a part. For a method
// that needs symmetry, M = (D + L) D^-1 (D + U), which is definite whenever the parts are.

#include <algorithm>
#include <deque>

#include "precond/blocks/subproblem.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {
namespace {

/// So many fields have a key of their own.
constexpr int kNamedFields = 8;

std::string key_of_field(int field) { return "field-" + std::to_string(field); }

void copy_part(const Options& from, const Options& to) {
  if (const auto type = from.text("type")) to.or_choose("type", *type);
  for (const std::string& key : from.keys()) {
    const std::optional<std::string> value = from.text(key);
    value ? static_cast<void>(to.or_choose(key, *value)) : copy_part(from.part(key), to.part(key));
  }
}

/// A part writes its choices into its options, so each field gets a copy of those for all.
std::unique_ptr<Operator> make_field_part(const Problem& problem, const Options& options,
                                          int field) {
  OptionTree unreported;
  const Options own = field < kNamedFields ? options.part(key_of_field(field))
                                           : Options(unreported, options.path_of("each"));
  if (!own.text("type")) copy_part(options.part("each"), own);
  return make_part(problem, own);
}

/// The entries of those rows in the columns of the fields from `first` up to `last`. They keep
/// their places in the whole vector.
std::optional<MappedMatrix> coupling_to(const Problem& problem, const Selection& rows, int first,
                                        int last) {
  const RowFields field_of(problem);
  if (first == last) return std::nullopt;
  Buffer<GlobalIndex> numbers(problem.a.queue(), problem.a.rows());
  GlobalIndex* const number = numbers.data();
  for_each(problem.a.queue(), problem.a.rows(), [=] RONDO_HD(Index i) {
    number[i] = field_of(i) >= first && field_of(i) < last ? field_of.first_row + i : -1;
  });
  MappedMatrix block = submatrix(*problem.a.matrix(), rows, problem.a.partition(), number);
  if (block.matrix.global_nonzeros() == 0) return std::nullopt;
  return block;
}

struct FieldBlock {
  FieldBlock(const Problem& problem, int field, Selection chosen)
      : rows(std::move(chosen)),
        diagonal(submatrix(*problem.a.matrix(), rows, rows)),
        lower(coupling_to(problem, rows, 0, field)),
        subproblem(problem, diagonal.matrix) {
    if (problem.needs_symmetric)
      upper = coupling_to(problem, rows, field + 1, RowFields(problem).count);
    subproblem.inherit_unknowns(problem, rows, false);
  }

  Selection rows;
  MappedMatrix diagonal;
  std::optional<MappedMatrix> lower, upper;
  Subproblem subproblem;
  Operator* part = nullptr;
};

class Fields : public Composite {
 public:
  Fields(const Problem& problem, const Options& options)
      : Composite(problem), a_(*problem.a.matrix()), passes_(options.count("passes").value_or(1)) {
    const int count = RowFields(problem).count;
    if (problem.unknowns.field_count == 0 && count == 1)
      refuse_blocks(options.path(), ": fields needs --fields, or a --block-size above 1");
    for (int field = count; field < kNamedFields; ++field) {
      if (!options.part(key_of_field(field)).text("type")) continue;
      refuse_blocks(options.path_of(key_of_field(field)), " is given, but the fields go from 0 to ",
                    count - 1);
    }
    Index longest = 0;
    for (int field = 0; field < count; ++field) {
      Selection rows = rows_of_field(problem, field);
      if (rows.global_count() == partition().rows()) {
        only_part_ = &adopt(make_field_part(problem, options, field));
      } else if (rows.global_count() > 0) {
        longest = std::max(longest, rows.count());
        add_field(problem, options, field, std::move(rows));
      }
    }
    b_ = vector_of(longest);
    x_ = vector_of(longest);
    if (passes_ > 1) refinement_.emplace(a_);
    worker().barrier();
  }

  void apply(const double* r, double* z) override {
    sweep(r, z);
    for (int pass = 1; pass < passes_; ++pass)
      refinement_->step(r, z, [this](const double* b, double* x) { sweep(b, x); });
  }

  void sweep(const double* r, double* z) {
    if (only_part_ != nullptr) return only_part_->apply(r, z);
    double* const b = b_.data();
    double* const x = x_.data();
    for (FieldBlock& block : blocks_) {  // z = D^-1 (r - Lz)
      const Index* const at = block.rows.members.data();
      if (block.lower) {
        product(block.lower->matrix, z, [=] RONDO_HD(Index i, double lz) { b[i] = r[at[i]] - lz; });
      } else {
        block.rows.gather(queue(), r, b);
      }
      block.part->apply(b, x);
      block.rows.scatter(queue(), x, z);
    }
    for (std::size_t k = blocks_.size(); k-- > 0;) {  // z -= D^-1 Uz
      FieldBlock& block = blocks_[k];
      if (!block.upper) continue;
      const Index* const at = block.rows.members.data();
      product(block.upper->matrix, z, StoreIn{b});
      block.part->apply(b, x);
      for_each(queue(), block.rows.count(), [=] RONDO_HD(Index i) { z[at[i]] -= x[i]; });
    }
  }

  void update() override {
    for (FieldBlock& block : blocks_) {
      block.diagonal.take_values(a_);
      if (block.lower) block.lower->take_values(a_);
      if (block.upper) block.upper->take_values(a_);
      block.subproblem.values_changed();
    }
    Operator::update();
  }

 private:
  void add_field(const Problem& problem, const Options& options, int field, Selection rows) {
    FieldBlock& block = blocks_.emplace_back(problem, field, std::move(rows));
    if (const GlobalIndex empty = block.subproblem.traits().inactive_rows; empty > 0) {
      refuse_blocks(options.path(), ": ", empty, " rows of field ", field,
                    " have no entry in its columns; for a saddle point, give --precond schur");
    }
    block.part = &adopt(make_field_part(block.subproblem.problem(), options, field));
  }

  Matrix& a_;
  int passes_;
  std::deque<FieldBlock> blocks_;
  Operator* only_part_ = nullptr;  ///< In place of the blocks, if one field has all rows.
  Buffer<double> b_, x_;
  std::optional<Refinement> refinement_;
};

std::vector<Key> keys_of_fields() {
  std::vector<Key> keys{Key::part("each", "amg", "For each field's diagonal block")};
  for (int field = 0; field < kNamedFields; ++field)
    keys.push_back(Key::part(key_of_field(field), "auto", "For that field, in place of `each`"));
  keys.push_back(
      Key::count("passes", "auto", 8, "Over all fields: 1, unless `schur` asks for more"));
  return keys;
}

const Registration fields({.name = "fields",
                           .help = "Block Gauss-Seidel over the fields; symmetric under cg",
                           .keys = keys_of_fields(),
                           .is = {.ignores_symmetric = false, .ignores_definite = false},
                           .make = make_new<Fields>});

}  // namespace
}  // namespace rondo::detail
