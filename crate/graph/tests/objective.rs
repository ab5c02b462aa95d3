use serde_json::json;
use weightroom_graph::Model;
use weightroom_graph::objective::Loss;

#[test]
fn cross_entropy_does_not_apply_a_second_softmax_over_an_images_channels() {
    let ending_in = |kind: &str| -> Model {
        let layers = json!([{ "type": "relu" }, { "type": kind, "axis": 0 }]);
        serde_json::from_value(json!({ "input": [3, 4, 4], "layers": layers })).unwrap()
    };
    let mut model = ending_in("softmax");
    model.set_loss(Loss::Mse);
    assert_eq!(model.layers, ending_in("softmax").layers);
    model.set_loss(Loss::CrossEntropy);
    assert_eq!(model.layers, ending_in("logsoftmax").layers);
}
