module @jit__lambda attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=2]> {stablehlo.mesh = {axes = [{name = "x", size = 2 : i64}, {name = "y", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<4x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<2xf32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<[(0.000000e+00,1.000000e+00), (3.000000e+00,-1.000000e+00)]> : tensor<2xcomplex<f32>>
    %0 = stablehlo.slice %arg0 [0:1, 0:2] : (tensor<4x6xf32>) -> tensor<1x2xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x2xf32>) -> tensor<2xf32>
    %2 = stablehlo.convert %1 : (tensor<2xf32>) -> tensor<2xcomplex<f32>>
    %3 = stablehlo.multiply %2, %cst : tensor<2xcomplex<f32>>
    %4 = stablehlo.abs %3 : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
    return %4 : tensor<2xf32>
  }
}
