// Forms that JAX no longer prints, or only seldom.
module attributes {mhlo.num_replicas = 2 : i32} {
  func.func @main(%p: tensor<i1>, %t: tuple<tensor<2x3xf32>, tensor<3xf32>>) -> tensor<4x2xf32> {
    %a = stablehlo.get_tuple_element %t[0] : (tuple<tensor<2x3xf32>, tensor<3xf32>>) -> tensor<2x3xf32>
    %b = stablehlo.get_tuple_element %t[1] : (tuple<tensor<2x3xf32>, tensor<3xf32>>) -> tensor<3xf32>
    %0 = stablehlo.dot %a, %b, precision = [DEFAULT, HIGH] : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
    %1 = "stablehlo.if"(%p) ({
      stablehlo.return %0 : tensor<2xf32>
    }, {
      %n = stablehlo.composite "my.negate" %0 {decomposition = @negate} : (tensor<2xf32>) -> tensor<2xf32>
      stablehlo.return %n : tensor<2xf32>
    }) : (tensor<i1>) -> tensor<2xf32>
    %2 = stablehlo.optimization_barrier %1 : tensor<2xf32>
    %id = stablehlo.replica_id : tensor<ui32>
    check.expect_eq %2, %1 : tensor<2xf32>
    %3 = stablehlo.broadcast %2, sizes = [4] : (tensor<2xf32>) -> tensor<4x2xf32>
    return %3 : tensor<4x2xf32>
  }
  func.func private @negate(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = stablehlo.negate %x : tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
{-# dialect_resources: { builtin: { blob: "0x04000000" } } #-}
