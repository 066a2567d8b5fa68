//===- Pipelines.cpp - The passes of each stage ---------------------------===//

#include "tflower/Passes.h"
#include "tflower/Pipelines/Registration.h"

#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::tflower;

static void buildTFLToTosaPipeline(OpPassManager &manager) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createFoldWeightsPass());
  functions.addPass(createResolveShapesPass({/*limitsSizes=*/true}));
  functions.addPass(createRecordInterfacePass());
  functions.addPass(createTFLToTosaPass());
  functions.addPass(createMergeEqualOpsPass());
}

static void buildTosaToLinalgPipeline(OpPassManager &manager) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createRecordInterfacePass());
  functions.addPass(createTosaToLinalgPass());
  functions.addPass(createResolveDimsPass());
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createMergeEqualOpsPass());
  functions.addPass(createPrepareForIREEPass());
}

void tflower::registerPassesAndPipelines() {
  registerTFLowerPasses();
  PassPipelineRegistration<>("tfl-to-tosa-pipeline",
                             "Resolves shapes, and lowers tfl to TOSA",
                             buildTFLToTosaPipeline);
  PassPipelineRegistration<>("tosa-to-linalg-pipeline",
                             "Lowers TOSA to the Linalg that IREE compiles",
                             buildTosaToLinalgPipeline);

  registerTransformsPasses();
  memref::registerResolveShapedTypeResultDimsPass();
  tosa::registerTosaAttachTarget();
  tosa::registerTosaValidation();
}
