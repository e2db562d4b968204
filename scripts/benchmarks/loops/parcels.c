/* The workload `parcels` by hand. The benchmark defines the sizes, IN and OUT before this text. */
void setup(void) {}
void rhs(IN, OUT) {
#pragma omp simd
  for (long p = 0; p < N; p++) {
    double lon = in[p], lat = in[N + p], heat = in[2 * N + p];
    double sin_lat = sin(lat), cos_lat = cos(lat), sin_hour = sin(lon - 0.7), cos_hour = cos(lon - 0.7);
    double zenith = acos(0.28 * sin_lat + 0.96 * cos_lat * cos_hour);
    double bearing = atan2(0.96 * sin_hour, 0.96 * sin_lat * cos_hour - 0.28 * cos_lat);
    out[p] = 0.8 + 0.6 * tan(lat) * cos_hour;
    out[N + p] = 0.01 * bearing - 0.6 * sin_hour;
    out[2 * N + p] = tanh(4 * (1.5 - zenith)) - 0.1 * heat;
  }
}
