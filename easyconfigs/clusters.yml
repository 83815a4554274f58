# bt install clusters.yml --accept-eula-for=CUDA
easyconfigs:
  - Spark-GPU-4.3.0.eb
  - Ray-GPU-2.61.0.eb
