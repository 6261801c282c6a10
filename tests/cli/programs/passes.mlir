// Work for each of the first passes: a call, a sum of constants, a repeated sine, an unused cosine.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<8xf32> {
  %two = stablehlo.constant dense<2.0> : tensor<8xf32>
  %four = stablehlo.add %two, %two : tensor<8xf32>
  %unused = stablehlo.cosine %x : tensor<8xf32>
  %0 = stablehlo.sine %x : tensor<8xf32>
  %1 = call @helper(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %2 = stablehlo.multiply %0, %1 : tensor<8xf32>
  %3 = stablehlo.divide %2, %four : tensor<8xf32>
  return %3 : tensor<8xf32>
}
func.func private @helper(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.sine %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}
