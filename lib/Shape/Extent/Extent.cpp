//===- Extent.cpp - Polynomials over atoms --------------------------------===//

#include "tflower/Shape/Extent.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::tflower;

using Term = Extent::Term;

/// Beyond these, a product stays unexpanded.
constexpr size_t maxTerms = 256;
constexpr size_t maxDegree = 16;

// Coefficients wrap around, as the generated code does.
static int64_t wrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
}
static int64_t wrappingMul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * b);
}

static bool isOlder(const Atom *a, const Atom *b) { return a->age < b->age; }

/// The graded lexicographic order, which polynomial division relies on.
static bool comesFirst(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return a.factors.size() > b.factors.size();
  return std::lexicographical_compare(a.factors.begin(), a.factors.end(),
                                      b.factors.begin(), b.factors.end(),
                                      isOlder);
}

Extent::Extent(int64_t constant) {
  if (constant != 0)
    terms.push_back({constant, {}});
}

Extent::Extent(const Atom *atom) { terms.push_back({1, {atom}}); }

Extent Extent::fromTerms(SmallVector<Term, 1> terms) {
  llvm::sort(terms, comesFirst);
  Extent result;
  for (Term &term : terms) {
    if (result.terms.empty() || result.terms.back().factors != term.factors) {
      result.terms.push_back(std::move(term));
      continue;
    }
    int64_t &total = result.terms.back().coefficient;
    total = wrappingAdd(total, term.coefficient);
  }
  llvm::erase_if(result.terms,
                 [](const Term &term) { return term.coefficient == 0; });
  return result;
}

std::optional<int64_t> Extent::getConstant() const {
  if (terms.empty())
    return 0;
  if (terms.front().factors.empty())
    return terms.front().coefficient;
  return std::nullopt;
}

const Atom *Extent::getAtom() const {
  bool isAtom = terms.size() == 1 && terms[0].coefficient == 1 &&
                terms[0].factors.size() == 1;
  return isAtom ? terms[0].factors[0] : nullptr;
}

ExtentContext *Extent::getContext() const {
  return getConstant() ? nullptr : terms[0].factors[0]->context;
}

Extent::Key Extent::getKey() const {
  Key key{static_cast<int64_t>(terms.size())};
  for (const Term &term : terms) {
    key.push_back(term.coefficient);
    key.push_back(static_cast<int64_t>(term.factors.size()));
    for (const Atom *atom : term.factors)
      key.push_back(atom->age);
  }
  return key;
}

bool Extent::followsFromInputSizes() const {
  return llvm::all_of(terms, [](const Term &term) {
    return llvm::all_of(term.factors,
                        std::mem_fn(&Atom::followsFromInputSizes));
  });
}

bool Extent::readsElements() const {
  return llvm::any_of(terms, [](const Term &term) {
    return llvm::any_of(term.factors, std::mem_fn(&Atom::readsElements));
  });
}

Extent ExtentContext::getDim(Value tensor, int64_t axis) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  Atom atom{Atom::Kind::Dim, {}, tensor, axis, {0, INT32_MAX}};
  atom.followsFromInputSizes =
      argument && isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return get(std::move(atom));
}

Extent ExtentContext::getElement(Value tensor, int64_t position) {
  Atom atom{Atom::Kind::Element, {}, tensor, position, {}};
  unsigned width = getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
  if (width == 1)
    atom.bounds = {0, 1};
  else if (width < 64)
    atom.bounds = {llvm::minIntN(width), llvm::maxIntN(width)};
  atom.followsFromInputSizes = false;
  atom.readsElements = true;
  return get(std::move(atom));
}

Extent ExtentContext::get(Atom atom) {
  Extent::Key key{static_cast<int64_t>(atom.kind), atom.position,
                  reinterpret_cast<intptr_t>(atom.value.getAsOpaquePointer())};
  for (const Extent &operand : atom.operands) {
    llvm::append_range(key, operand.getKey());
    atom.followsFromInputSizes &= operand.followsFromInputSizes();
    atom.readsElements |= operand.readsElements();
  }
  std::unique_ptr<Atom> &slot = atoms[key];
  if (!slot) {
    atom.context = this;
    atom.age = static_cast<int64_t>(atoms.size());
    slot = std::make_unique<Atom>(std::move(atom));
  }
  return Extent(slot.get());
}

bool tflower::operator==(const Extent &a, const Extent &b) {
  return llvm::equal(
      a.getTerms(), b.getTerms(), [](const Term &x, const Term &y) {
        return x.coefficient == y.coefficient && x.factors == y.factors;
      });
}

Extent tflower::operator+(const Extent &a, const Extent &b) {
  SmallVector<Term, 1> terms(a.getTerms());
  llvm::append_range(terms, b.getTerms());
  return Extent::fromTerms(std::move(terms));
}

Extent tflower::operator-(const Extent &a) { return a * -1; }
Extent tflower::operator-(const Extent &a, const Extent &b) { return a + -b; }

Extent tflower::operator*(const Extent &a, const Extent &b) {
  if (!a.getConstant() && !b.getConstant() &&
      (a.getTerms().size() * b.getTerms().size() > maxTerms ||
       a.getTerms()[0].factors.size() + b.getTerms()[0].factors.size() >
           maxDegree))
    return a.getContext()->get({Atom::Kind::Product, {a, b}, {}, 0, {}});

  SmallVector<Term, 1> terms;
  for (const Term &x : a.getTerms()) {
    for (const Term &y : b.getTerms()) {
      Term term{wrappingMul(x.coefficient, y.coefficient), x.factors};
      llvm::append_range(term.factors, y.factors);
      llvm::sort(term.factors, isOlder);
      terms.push_back(std::move(term));
    }
  }
  return Extent::fromTerms(std::move(terms));
}

Extent tflower::sum(ArrayRef<Extent> extents) {
  Extent result = 0;
  for (const Extent &extent : extents)
    result = result + extent;
  return result;
}

Extent tflower::product(ArrayRef<Extent> extents) {
  Extent result = 1;
  for (const Extent &extent : extents)
    result = result * extent;
  return result;
}

std::optional<Extent> tflower::divideExactly(const Extent &a, const Extent &b) {
  if (b == 0)
    return std::nullopt;
  if (b == -1)
    return -a;
  const Term &divisor = b.getTerms().front();
  Extent quotient = 0;
  Extent rest = a;
  for (size_t step = 0; rest != 0; ++step) {
    const Term &leading = rest.getTerms().front();
    if (step == maxTerms || leading.coefficient == INT64_MIN ||
        leading.coefficient % divisor.coefficient != 0 ||
        !llvm::includes(leading.factors, divisor.factors, isOlder))
      return std::nullopt;
    Term term{leading.coefficient / divisor.coefficient, {}};
    std::set_difference(leading.factors.begin(), leading.factors.end(),
                        divisor.factors.begin(), divisor.factors.end(),
                        std::back_inserter(term.factors), isOlder);
    Extent part = Extent::fromTerms({term});
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return quotient;
}

std::optional<SmallVector<int64_t>>
tflower::getConstants(ArrayRef<Extent> extents) {
  SmallVector<int64_t> values;
  for (const Extent &extent : extents) {
    std::optional<int64_t> value = extent.getConstant();
    if (!value)
      return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

SmallVector<int64_t> tflower::getStaticShape(ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape, [](const Extent &size) {
    return size.getConstant().value_or(ShapedType::kDynamic);
  });
}
