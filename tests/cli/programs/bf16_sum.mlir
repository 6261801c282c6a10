// Sums a bf16 row from each device, then widens the sum so that any extra bits would show.
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<4x64xbf16> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<64xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4x64xbf16>, tensor<bf16>) -> tensor<64xbf16>
  %1 = stablehlo.convert %0 : (tensor<64xbf16>) -> tensor<64xf32>
  return %1 : tensor<64xf32>
}
