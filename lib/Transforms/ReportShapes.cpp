//===- ReportShapes.cpp - Describes the shape analysis as JSON ------------===//

#include "tflower/Passes.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include "llvm/Support/JSON.h"

#include <set>

namespace mlir::tflower {
#define GEN_PASS_DEF_REPORTSHAPESPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;
namespace json = llvm::json;

static json::Value describe(const Extent &extent) {
  std::string formula = extent.getFormula();
  return formula.empty() ? json::Value(nullptr) : formula;
}

namespace {
struct ReportShapesPass
    : tflower::impl::ReportShapesPassBase<ReportShapesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    ShapeAnalysis shapes(/*trustTypes=*/false);
    if (failed(shapes.run(function)))
      return signalPassFailure();

    json::Array outputs, conditions;
    for (Value result : function.front().getTerminator()->getOperands()) {
      json::Array shape;
      if (isa<TensorType>(result.getType()))
        for (const Extent &size : shapes.getShape(result))
          shape.push_back(describe(size));
      outputs.push_back(std::move(shape));
    }
    std::set<Extent::Key> seen;
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (const SizeCheck &check : shapes.getChecks(op))
        if (seen.insert(check.condition.getKey()).second)
          conditions.push_back(
              json::Object{{"formula", describe(check.condition)},
                           {"message", json::fixUTF8(check.message)}});
    });

    std::string text;
    llvm::raw_string_ostream(text)
        << json::Value(json::Object{{"outputs", std::move(outputs)},
                                    {"conditions", std::move(conditions)}});
    function->setAttr("tflower.shape_report",
                      StringAttr::get(&getContext(), text));
  }
};
} // namespace
