module @jit__lambda attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=2]> {stablehlo.mesh = {axes = [{name = "x", size = 2 : i64}, {name = "y", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<4x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<4x6x4xui8> {jax.result_info = "result"}) {
    %0 = stablehlo.reduce_precision %arg0, format = e5m2 : tensor<4x6xf32>
    %1 = stablehlo.bitcast_convert %0 : (tensor<4x6xf32>) -> tensor<4x6x4xui8>
    %c = stablehlo.constant dense<3> : tensor<ui8>
    %2 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<ui8>) -> tensor<4x6x4xui8>
    %3 = stablehlo.shift_right_logical %1, %2 : tensor<4x6x4xui8>
    return %3 : tensor<4x6x4xui8>
  }
}
