//===- ExtentFormula.cpp - Prints an extent as a Python expression --------===//

#include "tflower/Shape/FloatExtent.h"

#include <charconv>

using namespace mlir;
using namespace mlir::tflower;

/// Shared subexpressions are printed in full, so a formula can be huge.
constexpr size_t maxLength = 1000;

static void print(const Extent &extent, std::string &text);

static void printOperand(const Extent &extent, std::string &text) {
  const Atom *atom = extent.getAtom();
  bool bare =
      extent.getConstant() || (atom && atom->kind != Atom::Kind::FloorDiv);
  text += bare ? "" : "(";
  print(extent, text);
  text += bare ? "" : ")";
}

static void printFloat(const Extent &extent, std::string &text);

/// In a pattern, a digit stands for that operand, a small letter for the same
/// in parentheses if it needs them, and a capital for the same as a float.
static void printPattern(StringRef pattern, const Atom &atom,
                         std::string &text) {
  for (size_t i = 0; i < pattern.size() && text.size() <= maxLength; ++i) {
    if (pattern[i] != '%')
      text += pattern[i];
    else if (char name = pattern[++i]; name >= 'a')
      printOperand(atom.operands[name - 'a'], text);
    else if (name >= 'A')
      printFloat(atom.operands[name - 'A'], text);
    else
      print(atom.operands[name - '0'], text);
  }
}

static void printFloat(const Extent &extent, std::string &text) {
  std::optional<float> number = getFloatConstant(extent);
  if (!number && extent.getAtom()->kind == Atom::Kind::Select)
    return printPattern("(%B if %0 else %C)", *extent.getAtom(), text);
  if (!number)
    return print(extent, text);
  // The shortest digits that give the same float32.
  std::array<char, 32> digits{};
  std::to_chars(digits.data(), &digits.back(), *number);
  text += digits.data();
  text += strpbrk(digits.data(), ".en") ? "" : ".0";
}

/// In the order of `FloatOp`.
constexpr std::array<StringLiteral, 14> floatPatterns{
    "float32(%0)", "int(%A)",     "bool(%A < %B)", "bool(%A <= %B)",
    "(%A + %B)",   "(%A - %B)",   "(%A * %B)",     "(%A / %B)",
    "min(%A, %B)", "max(%A, %B)", "floor(%A)",     "ceil(%A)",
    "rint(%A)",    "sqrt(%A)"};

static void print(const Atom &atom, std::string &text) {
  auto expand = [&](StringRef pattern) { printPattern(pattern, atom, text); };
  switch (atom.kind) {
  case Atom::Kind::Dim:
    text += "input" +
            std::to_string(cast<BlockArgument>(atom.value).getArgNumber()) +
            "[" + std::to_string(atom.position) + "]";
    return;
  case Atom::Kind::Element:
    llvm_unreachable("a value that depends on data has no formula");
  case Atom::Kind::Product:
    return expand("(%a * %b)");
  case Atom::Kind::FloorDiv:
    return expand("%a // %b");
  case Atom::Kind::Min:
    return expand("min(%0, %1)");
  case Atom::Kind::Max:
    return expand("max(%0, %1)");
  case Atom::Kind::Select:
    return expand("(%1 if %0 else %2)");
  case Atom::Kind::IsZero:
    return expand("(%0 == 0)");
  case Atom::Kind::IsNonNegative:
    return expand("(%0 >= 0)");
  case Atom::Kind::Float:
    return expand(floatPatterns[atom.position]);
  }
}

static void print(const Extent &extent, std::string &text) {
  if (text.size() > maxLength)
    return;
  if (std::optional<int64_t> constant = extent.getConstant()) {
    text += std::to_string(*constant);
    return;
  }
  if (const Atom *atom = extent.getAtom())
    return print(*atom, text);

  for (auto [i, term] : llvm::enumerate(extent.getTerms())) {
    if (term.coefficient < 0)
      text += i == 0 ? "-" : " - ";
    else if (i > 0)
      text += " + ";
    uint64_t magnitude = llvm::AbsoluteValue(term.coefficient);
    bool showCoefficient = magnitude != 1 || term.factors.empty();
    if (showCoefficient)
      text += std::to_string(magnitude);
    for (auto [j, atom] : llvm::enumerate(term.factors)) {
      if (showCoefficient || j > 0)
        text += " * ";
      printOperand(Extent(atom), text);
    }
  }
}

std::string Extent::getFormula() const {
  std::string text;
  if (followsFromInputSizes())
    print(*this, text);
  return text.size() > maxLength ? "" : text;
}
