//===- ListLayers.cpp - A tool that is built on the installed library -----===//
//
// Prints the contractions and windows of a model at the tfl stage.
//
//===----------------------------------------------------------------------===//

#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/Passes.h"
#include "tflower/Patterns.h"
#include "tflower/Pipelines/Pipelines.h"
#include "tflower/Pipelines/Registration.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

int main(int argc, char **argv) {
  DialectRegistry registry;
  tflower::registerDialects(registry);
  MLIRContext context(registry);
  auto module = parseSourceFile<ModuleOp>(argc > 1 ? argv[1] : "-", &context);
  if (!module)
    return 1;

  RewritePatternSet patterns(&context);
  tflower::populateFoldWeightsPatterns(patterns);
  walkAndApplyPatterns(*module, std::move(patterns));

  PassManager manager(&context);
  tflower::buildTFLToTosaPipeline(manager);
  tflower::buildTosaToLinalgPipeline(manager);
  manager.addNestedPass<func::FuncOp>(tflower::createFormLayersPass());
  if (failed(manager.run(*module)))
    return 1;
  module->walk([](Operation *op) {
    if (isa<tflower::layer::ContractionOp, tflower::layer::WindowOp>(op))
      llvm::outs() << op->getName() << "\n";
  });
  return 0;
}
