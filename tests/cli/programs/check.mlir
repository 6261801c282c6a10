// Expects the squares of 1, 2, 3 and 4.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<4xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<4xf32>
  %want = stablehlo.constant dense<[1.0, 4.0, 9.0, 16.0]> : tensor<4xf32>
  stablehlo.custom_call @check.expect_eq(%0, %want) {has_side_effect = true} : (tensor<4xf32>, tensor<4xf32>) -> ()
  return %0 : tensor<4xf32>
}
